//! Keeps idle or stalled clients from using up what the process has.

use std::io;
use std::net::TcpListener;

/// Left for databases, documents and the audit file.
const SPARE_DESCRIPTORS: usize = 512;
const MOST_CONNECTIONS: usize = 10_000;

/// How many connections the process can hold. Further ones wait in the kernel until one has gone.
pub fn connections() -> usize {
    let descriptors =
        descriptors().map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
    (descriptors - SPARE_DESCRIPTORS.min(descriptors / 2)).min(MOST_CONNECTIONS)
}

/// Has the kernel close each connection whose client takes nothing of what it is sent. actix has
/// no time limit on writing.
#[cfg(target_os = "linux")]
pub fn limit_stalls(listener: &TcpListener) -> io::Result<()> {
    let time = crate::protocol::STALL_TIME.as_millis() as u32;
    Ok(rustix::net::sockopt::set_tcp_user_timeout(listener, time)?)
}

#[cfg(not(target_os = "linux"))]
pub fn limit_stalls(_: &TcpListener) -> io::Result<()> {
    Ok(())
}

/// Raises the soft limit, which is commonly 1,024 and on macOS 256.
#[cfg(unix)]
fn descriptors() -> Option<u64> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS refuses more than this.
    let wanted = maximum.unwrap_or(u64::MAX).min(10_240).max(current?);
    let raised = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    raised.map_or(current, |()| Some(wanted))
}

#[cfg(not(unix))]
fn descriptors() -> Option<u64> {
    None
}
