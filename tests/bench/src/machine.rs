//! The machine that a run is on.

use std::fs::read_to_string;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::Options;

#[derive(Serialize)]
pub struct Machine {
    pub hardware: String,
    pub versions: String,
    /// Over the minute before the run.
    pub load: String,
}

/// The peers are other people's programs with a shell among their tools.
pub fn ensure_only_loopback() -> Result<()> {
    let v6 = read_to_string("/proc/net/ipv6_route").unwrap_or_default();
    let v4 = read_to_string("/proc/net/route")?;
    ensure!(
        v4.lines().all(|route| route.starts_with("Iface")) && v6.lines().all(|route| route.ends_with(" lo")),
        "this network reaches beyond loopback; use tests/bench/run"
    );
    Ok(())
}

pub fn describe(options: &Options) -> Result<Machine> {
    let cores = std::thread::available_parallelism()?;
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    let kib = field("/proc/meminfo", "MemTotal").and_then(|kib| kib.trim_end_matches(" kB").parse().ok());
    let gib = kib.unwrap_or(f64::NAN) / f64::from(1 << 20);
    let disk = output(Command::new("df").arg("--output=fstype").arg(std::env::temp_dir()))?;
    let kernel = read_to_string("/proc/sys/kernel/osrelease")?;
    let baton = output(Command::new(&options.baton).arg("--version"))?;
    Ok(Machine {
        hardware: format!("{cores} cores of {processor}, {gib:.0} GiB, {disk}, Linux {}", kernel.trim()),
        versions: [&[baton], &options.version_of[..]].concat().join(", "),
        load: read_to_string("/proc/loadavg")?.split(' ').take(1).collect(),
    })
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = read_to_string(file).ok()?;
    Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned())
}

/// The last line that it prints.
fn output(command: &mut Command) -> Result<String> {
    let printed = String::from_utf8(command.output()?.stdout)?;
    Ok(printed.lines().last().unwrap_or_default().to_owned())
}
