//! What the operating system does to a process's code and threads, as far as that concerns a
//! library that calls a driver.

pub(crate) use imp::is_wine;
pub(super) use imp::{has_killed_other_threads, keep_this_code_loaded};

#[cfg(windows)]
mod imp {
    use std::{
        ffi::{CStr, c_char, c_void},
        mem, ptr,
        sync::LazyLock,
    };

    type IsShuttingDown = extern "system" fn() -> u8;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
        fn GetModuleHandleExA(flags: u32, name: *const c_char, module: *mut *mut c_void) -> i32;
        fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *const c_void;
    }

    /// Windows ends a process by killing all threads but one, which then runs the DLLs' exit
    /// handlers and the destructors of its thread-locals. Any of those may be the first to drop
    /// something of ours, so no handler of our own could set a flag in time.
    #[inline]
    pub(crate) fn has_killed_other_threads() -> bool {
        // SAFETY: the function has this type, and null becomes `None`.
        static ASK: LazyLock<Option<IsShuttingDown>> = LazyLock::new(|| unsafe {
            mem::transmute::<*const c_void, Option<IsShuttingDown>>(find_in_ntdll(
                c"RtlDllShutdownInProgress",
            ))
        });
        ASK.is_some_and(|ask| ask() != 0)
    }

    pub(crate) fn is_wine() -> bool {
        !find_in_ntdll(c"wine_get_version").is_null()
    }

    /// The address of a function, or null.
    fn find_in_ntdll(name: &CStr) -> *const c_void {
        // SAFETY: every process has ntdll.
        unsafe { GetProcAddress(GetModuleHandleA(c"ntdll.dll".as_ptr()), name.as_ptr()) }
    }

    pub(crate) fn keep_this_code_loaded() {
        const PIN: u32 = 1;
        const FROM_ADDRESS: u32 = 4;
        let (code, mut module) = (keep_this_code_loaded as *const c_char, ptr::null_mut());
        // SAFETY: with `FROM_ADDRESS`, the name is any address in the module.
        unsafe { GetModuleHandleExA(PIN | FROM_ADDRESS, code, &raw mut module) };
    }
}

#[cfg(not(windows))]
mod imp {
    #[inline]
    pub(crate) fn has_killed_other_threads() -> bool {
        false
    }

    pub(crate) fn is_wine() -> bool {
        false
    }

    pub(crate) fn keep_this_code_loaded() {
        #[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
        {
            use std::ffi::{c_char, c_int, c_void};

            unsafe extern "C" {
                fn dladdr(address: *const c_void, info: *mut [*const c_char; 4]) -> c_int;
                fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
            }
            const LAZY: c_int = 0x1;
            const NOLOAD: c_int = if cfg!(target_vendor = "apple") { 0x10 } else { 0x4 };
            const NODELETE: c_int = if cfg!(target_vendor = "apple") { 0x80 } else { 0x1000 };

            // The first field is the name of the file that holds this code.
            let mut info = [std::ptr::null(); 4];
            // SAFETY: `info` has the layout of `Dl_info`, and `NOLOAD` runs no initialiser.
            unsafe {
                if dladdr(keep_this_code_loaded as *const c_void, &raw mut info) != 0 {
                    dlopen(info[0], LAZY | NOLOAD | NODELETE);
                }
            }
        }
    }
}
