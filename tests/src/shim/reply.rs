//! Changes the replies to info queries.

use std::sync::Arc;

use cl::sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

use super::call::{Call, Word, to_word};

/// A query's whole reply, or its error code.
pub type Reply = Result<Vec<u8>, cl_int>;

/// Makes a reply, given a way to get the one that the program would otherwise see.
pub(super) type Rule = Arc<dyn Fn(&Call, &dyn Fn() -> Reply) -> Reply + Send + Sync>;

/// Answers a query as a driver would, with the reply that `rules` make of the driver's own.
///
/// # Safety
///
/// The call is a query in progress, and `driver` runs it.
pub(super) unsafe fn answer(call: &Call, rules: &[Rule], driver: &dyn Fn(&Call) -> Word) -> Word {
    let (value, room) = (call.arg("param_value") as *mut u8, call.arg("param_value_size") as usize);
    let size = call.arg("param_value_size_ret") as *mut usize;
    to_word(match apply(call, rules, driver) {
        Err(code) => code,
        Ok(bytes) if !value.is_null() && room < bytes.len() => CL_INVALID_VALUE,
        Ok(bytes) => {
            if !value.is_null() {
                // SAFETY: the function's caller gave room for this many.
                unsafe { value.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            }
            if !size.is_null() {
                // SAFETY: the function's caller passed it to be written.
                unsafe { size.write(bytes.len()) };
            }
            CL_SUCCESS
        }
    })
}

fn apply(call: &Call, rules: &[Rule], driver: &dyn Fn(&Call) -> Word) -> Reply {
    if let Some((last, earlier)) = rules.split_last() {
        return last(call, &|| apply(call, earlier, driver));
    }
    let ask = |value: *mut u8, room: usize, size: *mut usize| {
        let call = call.clone().with("param_value", value as Word);
        let call = call.with("param_value_size", room as Word);
        match driver(&call.with("param_value_size_ret", size as Word)) as cl_int {
            CL_SUCCESS => Ok(()),
            code => Err(code),
        }
    };
    let mut size = 0;
    ask(std::ptr::null_mut(), 0, &raw mut size)?;
    let mut bytes = vec![0; size];
    if size > 0 {
        ask(bytes.as_mut_ptr(), size, std::ptr::null_mut())?;
    }
    Ok(bytes)
}
