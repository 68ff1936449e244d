//! One file for each command. Each gives its exit status, or the reason why the run cannot be trusted.

pub mod check;
pub mod explain;
pub mod export;
pub mod init;
pub mod prove;
pub mod ratchet;
pub mod record;
pub mod waive;
