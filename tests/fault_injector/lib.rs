//! A library for `LD_PRELOAD` that stands between cargo-ralph and the C library's writes.
//!
//! It prints a line `step: …` for each write below `$SANDBOX`. At step number `$FAULT_AT` it kills
//! the process, or with `FAULT=full-disk` fails that write and each later one that needs room.
#![cfg(target_os = "linux")]

use std::ffi::{CStr, OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, mem};

const AT_FDCWD: c_int = -100;
const O_CREAT: c_int = 0o100;
const ENOSPC: c_int = 28;
const SIGKILL: c_int = 9;
const RTLD_NEXT: *mut c_void = -1isize as *mut c_void;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn __errno_location() -> *mut c_int;
    fn raise(signal: c_int) -> c_int;
}

#[used]
#[unsafe(link_section = ".init_array")]
static SPARE_THE_CHILDREN: extern "C" fn() = {
    extern "C" fn spare_the_children() {
        // SAFETY: no other thread runs before `main`.
        unsafe { env::remove_var("LD_PRELOAD") };
    }
    spare_the_children
};

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Creates,
    Fills,
    Moves,
    Removes,
}

static STEPS: AtomicUsize = AtomicUsize::new(0);

/// Returns whether the call may go ahead.
fn allows(call: &str, effect: Effect, path: &Path) -> bool {
    let exists = path.symlink_metadata().is_ok();
    let does_nothing = match effect {
        Effect::Creates => exists,
        Effect::Removes => !exists,
        Effect::Fills | Effect::Moves => false,
    };
    let fills_disk = env::var("FAULT").is_ok_and(|fault| fault == "full-disk");
    let needs_room = matches!(effect, Effect::Creates | Effect::Fills);
    let is_ours = env::var_os("SANDBOX").is_some_and(|root| path.starts_with(root));
    if does_nothing || !is_ours || (fills_disk && !needs_room) {
        return true;
    }
    if is_a_step(effect, path) {
        STEPS.fetch_add(1, Ordering::SeqCst);
        eprintln!("step: {call} {}", path.display());
    }
    let fault_at = env::var("FAULT_AT").ok().and_then(|it| it.parse().ok());
    if STEPS.load(Ordering::SeqCst) < fault_at.unwrap_or(usize::MAX) {
        return true;
    }
    // SAFETY: neither call has preconditions, and errno belongs to this thread.
    unsafe {
        if !fills_disk {
            raise(SIGKILL);
        }
        *__errno_location() = ENOSPC;
    }
    false
}

/// Nothing in a target folder or a temporary file is ever read again. So the
/// many writes to those count only where the next write could not stand for them.
fn is_a_step(effect: Effect, path: &Path) -> bool {
    let path = path.to_string_lossy();
    if path.contains("/target/") {
        return false;
    }
    effect == Effect::Fills || !(path.contains("/objects/") || path.contains("/.tmp"))
}

fn path_of(descriptor: c_int) -> PathBuf {
    fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap_or_default()
}

/// # Safety
/// `name` must be a C string.
unsafe fn path_at(folder: c_int, name: *const c_char) -> PathBuf {
    // SAFETY: see above.
    let name = OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes());
    match folder {
        AT_FDCWD => env::current_dir().unwrap_or_default().join(name),
        _ => path_of(folder).join(name),
    }
}

/// Defines a function of the C library. It asks `allows` about its effect, if the condition holds.
macro_rules! intercept {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty
        $(=> $effect:ident $path:expr $(, where $condition:expr)?)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the arguments are passed on as they came, to the function that we stand for.
            unsafe {

                $(if $($condition &&)? !allows(stringify!($name), Effect::$effect, &$path) {
                    return -1;
                })?
                let real = dlsym(RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast());
                mem::transmute::<*mut c_void, unsafe extern "C" fn($($type),*) -> $result>(real)($($argument),*)
            }
        }
    )*};
}

type Name = *const c_char;

intercept! {
write(file: c_int, bytes: *const c_void, length: usize) -> isize
    => Fills path_of(file), where file > 2;
copy_file_range(from: c_int, at: *mut i64, to: c_int, to_at: *mut i64, length: usize, flags: c_uint) -> isize
    => Fills path_of(to);
open(name: Name, flags: c_int, mode: c_uint) -> c_int
    => Creates path_at(AT_FDCWD, name), where flags & O_CREAT != 0;
open64(name: Name, flags: c_int, mode: c_uint) -> c_int
    => Creates path_at(AT_FDCWD, name), where flags & O_CREAT != 0;

mkdir(name: Name, mode: c_uint) -> c_int => Creates path_at(AT_FDCWD, name);
symlink(target: Name, name: Name) -> c_int => Creates path_at(AT_FDCWD, name);
link(old: Name, new: Name) -> c_int => Moves path_at(AT_FDCWD, new);
linkat(at: c_int, old: Name, new_at: c_int, new: Name, flags: c_int) -> c_int
    => Moves path_at(new_at, new);
rename(old: Name, new: Name) -> c_int => Moves path_at(AT_FDCWD, new);
chmod(name: Name, mode: c_uint) -> c_int => Moves path_at(AT_FDCWD, name);
unlink(name: Name) -> c_int => Removes path_at(AT_FDCWD, name);
unlinkat(at: c_int, name: Name, flags: c_int) -> c_int => Removes path_at(at, name);
rmdir(name: Name) -> c_int => Removes path_at(AT_FDCWD, name);
}
