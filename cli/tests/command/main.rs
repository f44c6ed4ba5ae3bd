//! The command as its users meet it, with the real oneAPI and HIP that `scripts/setup all` installs.
//! The tests of a missing oneAPI or HIP expect a machine that has neither in `/opt`.

mod check;
mod compatibility;
mod compile;
mod docs;
mod doctor;
mod examples;
mod flags;
mod install;
mod outputs;
mod packages;
mod profile;
mod rocm;
mod run;
mod selftest;
mod setup;
mod summary;
mod support;
mod trace;
