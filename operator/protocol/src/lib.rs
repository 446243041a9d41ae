//! The gRPC messages between operator, driver and executors, and who may send them.
//!
//! A pod reads its [`Environment`] and trades its token for a [`Membership`]: a certificate from
//! the [`Authority`] that states its [`Identity`]. Every later connection is mutual TLS, whether
//! to a peer or, through a [`link::Link`], to the scheduler.

#![deny(missing_docs)]

mod authority;
mod codec;
pub mod confirmation;
mod dial;
mod environment;
mod identity;
pub mod link;
mod membership;
mod pieces;
mod repeatability;
mod transport;

pub use authority::{Authority, AuthorityError};
pub use environment::{Environment, EnvironmentError};
pub use identity::{Identity, Role};
pub use membership::{JoinError, Listener, Membership, Peer};
pub use pieces::{PIECE_BYTES, file_pieces};
pub use repeatability::Repeatability;
pub use transport::{MAX_MESSAGE_BYTES, TransportError, batches};

/// Between the scheduler and the pods.
#[allow(missing_docs, reason = "generated from control.proto")]
pub mod control {
    tonic::include_proto!("firesteel.control");

    impl StageKey {
        /// The map stage that writes this shuffle.
        pub fn of_shuffle(id: u64) -> Self {
            Self { result: false, id }
        }

        /// The result stage of this job.
        pub fn of_job(id: u64) -> Self {
            Self { result: true, id }
        }
    }
}

/// Between the pods of one application.
#[allow(missing_docs, reason = "generated from data.proto")]
pub mod data {
    tonic::include_proto!("firesteel.data");
}

/// Between a new pod and the operator.
#[allow(missing_docs, reason = "generated from join.proto")]
pub mod join {
    tonic::include_proto!("firesteel.join");
}
