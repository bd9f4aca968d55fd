//! Turns a command into a plan: gathers facts about the machine, then applies pure rules.

pub mod facts;
pub mod planner;
pub mod rules;
