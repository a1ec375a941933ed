//! Rust's rules hold in a kernel. Each test compares a function's IR with its native code.

/// A test whose body runs for each `n` below 64, natively and on every device.
macro_rules! same {
    ($test:ident, |$n:ident| -> $result:ty $body:block) => {
        #[test]
        fn $test() {
            #[sortie::device]
            fn body($n: u32) -> $result $body

            let inputs = Vec::from_iter(0..64);
            let expected = Vec::from_iter(inputs.iter().map(|&n| body(n)));
            assert!(expected.iter().any(|one| *one != expected[0]));
            crate::on_each_device(|device| {
                let inputs = device.upload(&inputs)?;
                let results = inputs.iter().map(sortie::kernel!(|&n| body(n)));
                assert_eq!(results.to_vec()?, expected);
                Ok(())
            });
        }
    };
}

mod control;
mod functions;
mod patterns;
mod references;
mod stored;
