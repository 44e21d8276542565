//! Refuses the system calls that hand on a file's pages without copying them. Pages that wait in a pipe or a socket
//! show whatever is written to the file later, and nothing tells whose they are.

use std::io::{self, Write as _};
use std::os::fd::AsRawFd as _;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::libc::{self, BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
use tokio::process::Command;

const X32: u32 = 0x4000_0000;
/// `sendfile`, `splice` and `vmsplice` by architecture, as the kernel's audit numbers name those. A machine also runs
/// the 32-bit programs of its family.
const SPLICES: [(u32, &[u32]); 4] = [
    (0xc000_003e, &[40, 275, 278, X32 + 40, X32 + 275, X32 + 532]), // x86-64
    (0x4000_0003, &[187, 239, 313, 316]),                           // i386
    (0xc000_00b7, &[71, 76, 75]),                                   // AArch64
    (0x4000_0028, &[187, 239, 340, 343]),                           // Arm
];
/// A ring can splice too. Its number is the same everywhere.
const IO_URING_SETUP: [u32; 2] = [425, X32 + 425];
/// Where a filter finds these in `seccomp_data`.
const CALL: u32 = 0;
const ARCHITECTURE: u32 = 4;

#[expect(unsafe_code, reason = "the standard library cannot pass on a fourth descriptor")]
pub(crate) fn refuse(bwrap: &mut Command) -> io::Result<()> {
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(&filter().concat())?;
    bwrap.arg("--seccomp").arg(reader.as_raw_fd().to_string());
    let inherit = move || Ok(fcntl(&reader, FcntlArg::F_SETFD(FdFlag::empty())).map(drop)?);
    // SAFETY: it makes one system call, and neither allocates nor locks.
    unsafe { bwrap.pre_exec(inherit) };
    Ok(())
}

/// The errors are those at which programs fall back to reading and writing.
fn filter() -> Vec<Vec<u8>> {
    let load = |field| instruction(BPF_LD | BPF_W | BPF_ABS, 0, field);
    let unless = |value, skipped| instruction(BPF_JMP | BPF_JEQ, skipped, value);
    let fail = |error: i32| instruction(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | error.unsigned_abs());
    let mut filter = vec![load(CALL)];
    filter.extend(IO_URING_SETUP.into_iter().flat_map(|call| [unless(call, 1), fail(libc::ENOSYS)]));
    for (architecture, calls) in SPLICES {
        for &call in calls {
            filter.extend([load(ARCHITECTURE), unless(architecture, 3)]);
            filter.extend([load(CALL), unless(call, 1), fail(libc::EINVAL)]);
        }
    }
    filter.push(instruction(BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    filter
}

/// The bytes of a `sock_filter`.
fn instruction(code: u32, skipped_if_false: u8, value: u32) -> Vec<u8> {
    [&(code as u16).to_ne_bytes()[..], &[0, skipped_if_false], &value.to_ne_bytes()].concat()
}
