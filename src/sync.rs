//! The locks and atomics that threads share, and a value that they can wait for.

use std::sync::{OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};

#[cfg(all(test, shuttle))]
use shuttle::sync as backend;
#[cfg(not(all(test, shuttle)))]
use std::sync as backend;

pub(crate) use backend::{MutexGuard, atomic};

/// A mutex that ignores poisoning: after a panic, the pending records must still be failed.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(backend::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(backend::Mutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` also if it is poisoned.
    #[inline(always)]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// A value that is set once, and that any number of tasks can wait for on any executor.
#[derive(Debug)]
pub(crate) struct Promise<T> {
    value: OnceLock<T>,
    wakers: Mutex<Vec<Waker>>,
}

impl<T> Default for Promise<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), wakers: Mutex::default() }
    }
}

impl<T> Promise<T> {
    /// Only the first call counts.
    pub fn keep(&self, value: T) {
        if self.value.set(value).is_ok() {
            let wakers = std::mem::take(&mut *self.wakers.lock());
            wakers.into_iter().for_each(Waker::wake);
        }
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// `slot` starts at 0 and remembers where this waiter's waker is, so that it is stored once.
    #[inline]
    pub fn poll(&self, cx: &mut Context<'_>, slot: &mut usize) -> Poll<&T> {
        if self.get().is_none() {
            self.register(cx.waker(), slot);
        }
        self.get().map_or(Poll::Pending, Poll::Ready)
    }

    fn register(&self, waker: &Waker, slot: &mut usize) {
        let mut wakers = self.wakers.lock();
        let is_ours = |stored: Option<&Waker>| stored.is_some_and(|stored| stored.will_wake(waker));
        if !is_ours(wakers.get(*slot)) {
            if !is_ours(wakers.last()) {
                wakers.push(waker.clone());
            }
            *slot = wakers.len() - 1;
        }
    }

    pub async fn wait(&self) -> &T {
        let mut slot = 0;
        std::future::poll_fn(|cx| self.poll(cx, &mut slot)).await
    }
}
