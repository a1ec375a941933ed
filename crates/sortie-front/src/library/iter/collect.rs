//! Gathering items into a user's collection. Std's own need a heap.

use crate::device;

#[device(std)]
impl<I: Iterator> I {
    fn collect<C: FromIterator<I::Item>>(self) -> C {
        C::from_iter(self)
    }

    fn partition<C: Default + Extend<I::Item>, F: FnMut(&I::Item) -> bool>(
        self,
        mut f: F,
    ) -> (C, C) {
        let (mut yes, mut no) = (C::default(), C::default());
        for item in self {
            C::extend(if f(&item) { &mut yes } else { &mut no }, Some(item));
        }
        (yes, no)
    }

    fn unzip<A, B, X: Default + Extend<A>, Y: Default + Extend<B>>(self) -> (X, Y)
    where
        I: Iterator<Item = (A, B)>,
    {
        let (mut firsts, mut seconds) = (X::default(), Y::default());
        for (a, b) in self {
            X::extend(&mut firsts, Some(a));
            Y::extend(&mut seconds, Some(b));
        }
        (firsts, seconds)
    }
}

#[device(std)]
impl FromIterator<()> for () {
    fn from_iter<I: IntoIterator<Item = ()>>(iter: I) {
        for () in iter {}
    }
}

#[device(std)]
impl<A, C: FromIterator<A>> FromIterator<Option<A>> for Option<C> {
    fn from_iter<I: IntoIterator<Item = Option<A>>>(iter: I) -> Option<C> {
        let all: Result<C, ()> = iter.into_iter().map(|item| item.ok_or(())).collect();
        all.ok()
    }
}

#[device(std)]
impl<A, E, C: FromIterator<A>> FromIterator<Result<A, E>> for Result<C, E> {
    fn from_iter<I: IntoIterator<Item = Result<A, E>>>(iter: I) -> Result<C, E> {
        let mut error = None;
        let values = iter
            .into_iter()
            .map_while(|item| item.map_err(|e| error = Some(e)).ok());
        let all = values.collect();
        error.map_or(Ok(all), |e| Err(e))
    }
}
