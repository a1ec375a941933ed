//! Makes it a fault when a driver ends a loop early.
//!
//! Such a driver gives all the loops of a lane one budget of turns. Once that is spent, every loop
//! ends after its first turn, which a short loop at the lane's end can tell.

use super::compose::Compose;
use super::launch::Launch;
use crate::program::header;
use crate::status::message_head;
use crate::{Binary, Builder, Kernel, Site, Stmt, Type};

/// Has each lane look at its budget when it ends, and before it reports a fault that may not be real.
pub(super) fn detect(kernel: &mut Kernel, launch: &Launch) {
    let mut look = None;
    Builder::rebuild(kernel, |builder, body, function| {
        body.into_iter().for_each(|stmt| builder.push(stmt));
        if function.is_none() {
            builder.open();
            try_a_loop(builder, launch);
            let body = builder.close();
            let function = builder.function(body);
            builder.push(Stmt::Call(*look.insert(function)));
        }
    });
    Builder::rewrite(kernel, |builder, stmt| {
        if let (Stmt::Fault(site, message), Some(look)) = (&stmt, look)
            && *site != Site::LOOP_CUT
            && !message.is_empty()
        {
            builder.push(Stmt::Call(look));
        }
        builder.push(stmt);
    });
}

fn try_a_loop(builder: &mut Builder, launch: &Launch) {
    // Three or four, which the driver cannot know.
    let wanted = builder.load_at(Type::U32, launch.block, header::SWIFT);
    let wanted = builder.with(Binary::Add, wanted, 3);
    let zero = builder.constant(0_u32);
    let turns = builder.variable_from(zero);
    builder.repeat(|builder, exit| {
        let turn = builder.get(turns);
        let turn = builder.with(Binary::Add, turn, 1);
        builder.push(Stmt::Set(turns, turn));
        let done = builder.binary(Binary::Le, wanted, turn);
        builder.when(done, |builder| builder.push(Stmt::Break(exit)));
    });
    let turns = builder.get(turns);
    let cut = builder.binary(Binary::Ne, turns, wanted);
    builder.when(cut, |builder| {
        let head = message_head(Site::LOOP_CUT, std::iter::empty());
        let (first, head) = (builder.constant(0_u64), builder.constant(head));
        builder.push(Stmt::Blame(first));
        builder.push(Stmt::Fault(Site::LOOP_CUT, vec![head]));
    });
}
