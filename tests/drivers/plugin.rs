//! `cl` inside a shared library, which the program unloads, or leaves busy at its exit.

use std::{thread, time::Duration};

use cl_tests::{Child, Driver, require, shared_library};
use libloading::Library;

fn load() -> Library {
    // SAFETY: it is the crate in `tests/plugin`.
    unsafe { Library::new(shared_library("cl_plugin")) }.unwrap()
}

fn call(plugin: &Library, name: &str) {
    // SAFETY: all its functions but `plugin_echo` have this type.
    unsafe { plugin.get::<extern "C" fn()>(name.as_bytes()).unwrap()() }
}

#[test]
fn it_can_be_unloaded_while_its_threads_run_and_loaded_again() {
    Child::new().run(|| {
        for value in [1, 2] {
            let plugin = load();
            // SAFETY: this is the function's type.
            let echo = unsafe { plugin.get::<extern "C" fn(i32) -> i32>(b"plugin_echo") }.unwrap();
            assert_eq!(echo(value), value);
            plugin.close().unwrap();
            // By then its idle threads have woken to end.
            thread::sleep(Duration::from_millis(700));
        }
        Ok(())
    });
}

#[test]
fn the_program_can_end_while_it_is_busy() {
    for unloads in [false, true] {
        Child::new().run(|| {
            let plugin = load();
            call(&plugin, "plugin_keep_busy");
            if unloads {
                drop(plugin)
            } else {
                std::mem::forget(plugin)
            }
            thread::sleep(Duration::from_millis(100));
            Ok(())
        });
    }
}

/// A wait then would never end, as with a driver whose threads were killed.
#[test]
fn on_windows_it_waits_for_nothing_at_the_programs_end() {
    require!(
        cfg!(windows),
        "elsewhere a thread-local queue is dropped while the driver still runs"
    );
    require!(Driver::current() == Driver::Intel, "an endless kernel could hang this device");
    Child::new().run(|| {
        let plugin = std::mem::ManuallyDrop::new(load());
        call(&plugin, "plugin_start_endless_kernel");
        Ok(())
    });
}
