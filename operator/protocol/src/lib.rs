//! The gRPC messages between operator, driver and executors, and who may send them.
//!
//! A pod reads its [`Environment`] and trades its token for a [`Membership`]: a certificate from
//! the [`Authority`] that states its [`Identity`]. Every later connection is mutual TLS, whether
//! to a peer or, through a [`link::Link`], to the scheduler.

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
pub mod control {
    tonic::include_proto!("firesteel.control");

    impl StageKey {
        pub fn of_shuffle(id: u64) -> Self {
            Self { result: false, id }
        }

        pub fn of_job(id: u64) -> Self {
            Self { result: true, id }
        }
    }
}

/// Between the pods of one application.
pub mod data {
    tonic::include_proto!("firesteel.data");
}

/// Between a new pod and the operator.
pub mod join {
    tonic::include_proto!("firesteel.join");
}
