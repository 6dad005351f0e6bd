//! State that several threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A mutex around state that is whole after every statement, so that poisoning means nothing.
#[derive(Default)]
pub struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
