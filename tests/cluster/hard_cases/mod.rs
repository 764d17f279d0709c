//! Faults that could go unnoticed, and users who could flood the page.

mod controller;
mod federation;
mod floods;
mod process;
mod statistics;
