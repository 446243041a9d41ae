//! The certificate authority that all three roles trust.
//!
//! Certificates do not expire. A pod's is worth nothing once its submission has ended, and one
//! that ran out earlier would only break a long application.

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, PublicKeyData, SubjectPublicKeyInfo,
};
use tokio::net::TcpListener;
use tonic::service::Routes;

use crate::identity::{Identity, SCHEDULER_NAME};
use crate::transport::{Credentials, TransportError};

/// Why the authority could not be loaded, issue a certificate or serve.
#[derive(Debug, thiserror::Error)]
pub enum AuthorityError {
    /// A key or a certificate is malformed, or could not be made.
    #[error("cannot use the key or certificate: {0}")]
    Crypto(#[from] rcgen::Error),
    /// The stored key and the stored certificate are of different authorities.
    #[error("the authority's key does not belong to its certificate")]
    KeyMismatch,
    /// This submission id cannot stand in a certificate's name.
    #[error("the submission '{0}' is not a DNS label in lower case")]
    Submission(String),
    /// The scheduler's server could not start, or has failed.
    #[error(transparent)]
    Transport(#[from] TransportError),
}

/// Signs the certificates of the scheduler, of drivers and of executors.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

impl Authority {
    /// Makes an authority with a new key and a self-signed certificate.
    pub fn generate() -> Result<Self, AuthorityError> {
        let key = generate_key()?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Firesteel authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let certificate = params.self_signed(&key)?.pem();
        Ok(Self { issuer: Issuer::new(params, key), certificate })
    }

    /// Loads what [`Self::certificate_pem`] and [`Self::key_pem`] gave.
    pub fn from_pem(certificate: &str, key: &str) -> Result<Self, AuthorityError> {
        let issuer = Issuer::from_ca_cert_pem(certificate, KeyPair::from_pem(key)?)?;
        if public_key_in(certificate) != Some(issuer.key().subject_public_key_info()) {
            return Err(AuthorityError::KeyMismatch);
        }
        Ok(Self { issuer, certificate: certificate.to_owned() })
    }

    /// The authority's certificate. It is public: every pod gets it in its environment.
    pub fn certificate_pem(&self) -> &str {
        &self.certificate
    }

    /// The authority's private key. Whoever has it can pose as any pod, so keep it in a Secret.
    pub fn key_pem(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// A certificate, as PEM, which says that the holder of this key is `identity`.
    pub fn issue(&self, identity: &Identity, public_key: &str) -> Result<String, AuthorityError> {
        let names = identity.names();
        let names = names.ok_or_else(|| AuthorityError::Submission(identity.submission.clone()))?;
        self.sign(names, &SubjectPublicKeyInfo::from_pem(public_key)?)
    }

    /// Serves `routes` under the scheduler's name until dropped. A caller may come without a
    /// certificate, in order to join, so every other handler must ask [`Identity::of_caller`].
    pub async fn serve_as_scheduler(
        &self,
        listener: TcpListener,
        routes: Routes,
    ) -> Result<(), AuthorityError> {
        let key = generate_key()?;
        let certificate = self.sign(vec![SCHEDULER_NAME.to_owned()], &key)?;
        let credentials = Credentials::new(&self.certificate, &certificate, &key);
        Ok(credentials.serve(listener, routes, None).await?)
    }

    fn sign(&self, names: Vec<String>, key: &impl PublicKeyData) -> Result<String, AuthorityError> {
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, "Firesteel");
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        Ok(params.signed_by(key, &self.issuer)?.pem())
    }
}

pub(crate) fn generate_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

fn public_key_in(certificate: &str) -> Option<Vec<u8>> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(certificate.as_bytes()).ok()?;
    Some(pem.parse_x509().ok()?.public_key().raw.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Role;

    fn issue(submission: &str, role: Role) -> Result<String, AuthorityError> {
        let identity = Identity { submission: submission.into(), role };
        Authority::generate()?.issue(&identity, &generate_key()?.public_key_pem())
    }

    #[test]
    fn a_certificate_states_the_identity() {
        for role in [Role::Driver, Role::Executor(17)] {
            let identity = Identity::from_pem(&issue("7f3a-01", role).unwrap());
            assert_eq!(identity, Some(Identity { submission: "7f3a-01".into(), role }));
        }
    }

    #[test]
    fn a_submission_must_be_one_label() {
        for submission in ["", "executor.other", "Upper", "*", "-a", &"a".repeat(64)] {
            let refusal = issue(submission, Role::Driver);
            assert!(matches!(refusal, Err(AuthorityError::Submission(_))), "{submission}");
        }
    }

    #[test]
    fn a_certificate_loads_only_with_its_own_key() {
        let (one, other) = (Authority::generate().unwrap(), Authority::generate().unwrap());
        assert!(Authority::from_pem(one.certificate_pem(), &one.key_pem()).is_ok());
        let mixed = Authority::from_pem(one.certificate_pem(), &other.key_pem());
        assert!(matches!(mixed, Err(AuthorityError::KeyMismatch)));
    }
}
