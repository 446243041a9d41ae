//! The driver's side of scheduling: submits jobs, serves their code and collects results.
