//! The one writer that answers every get-info query, and owns its size protocol.

use super::argument::Out;
use crate::error::{Result, ensure, error};

pub struct Info<'call> {
    room: usize,
    value: Out<'call, u8>,
    size: Out<'call, usize>,
}

impl<'call> Info<'call> {
    pub fn new(room: usize, value: Out<'call, u8>, size: Out<'call, usize>) -> Result<Self> {
        ensure!(
            !value.is_null() || room == 0,
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "the query's room is at null"
        );
        ensure!(
            value.is_null() || room > 0,
            UR_RESULT_ERROR_INVALID_SIZE,
            "the query has no room for its answer"
        );
        Ok(Self { room, value, size })
    }

    /// For the queries that are given no size, and must be trusted to have room.
    pub fn without_size(value: Out<'call, u8>, size: Out<'call, usize>) -> Result<Self> {
        Self::new(if value.is_null() { 0 } else { usize::MAX }, value, size)
    }

    pub fn list<T: Copy>(self, values: &[T]) -> Result {
        self.reserve::<T>(values.len())?.offer_list(values.iter().copied());
        Ok(())
    }

    /// Reports the size of so many values, and returns where they go.
    pub fn reserve<T>(self, count: usize) -> Result<Out<'call, T>> {
        let (needed, room) = (count * size_of::<T>(), self.room);
        let has_target = needed == 0 || !self.value.is_null() || !self.size.is_null();
        ensure!(has_target, UR_RESULT_ERROR_INVALID_NULL_POINTER, "the query has nowhere to put its answer");
        ensure!(
            self.value.is_null() || needed <= room,
            UR_RESULT_ERROR_INVALID_SIZE,
            "the answer needs {needed} bytes, not {room}"
        );
        self.size.offer(needed);
        Ok(self.value.cast())
    }

    pub fn give<T: Copy>(self, value: T) -> Result {
        self.list(&[value])
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result {
        self.list(&[text.as_ref(), &[0]].concat())
    }

    /// For a query that the spec has, and lets an adapter leave unanswered.
    pub fn unsupported(self, name: u32) -> Result {
        Err(error!(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION, "query {name:#x} has no answer on this device"))
    }

    /// For a query that the spec does not have.
    pub fn unknown(self, name: u32) -> Result {
        Err(error!(UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no query {name:#x}"))
    }
}
