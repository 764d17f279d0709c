//! Certificates and web configs for the tests.

use std::path::PathBuf;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
use slurm_lab::{Cluster, Exporter};

/// The paths are relative to the config, which is not in the exporter's working folder.
pub const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";
pub const MUTUAL: &str =
    "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.crt\n";

pub fn users(name: &str, password: &str) -> String {
    let hash = bcrypt::hash_with_result(password, 4)
        .unwrap()
        .format_for_version(bcrypt::Version::TwoY);
    format!("basic_auth_users:\n  {name}: {hash}\n")
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub struct Identity {
    certificate: Certificate,
    key: KeyPair,
}

impl Authority {
    pub fn new(name: &str) -> Authority {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Authority(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn issue(&self, name: &str) -> Identity {
        self.sign(CertificateParams::new([name.to_owned()]).unwrap())
    }

    pub fn sign(&self, params: CertificateParams) -> Identity {
        let key = KeyPair::generate().unwrap();
        Identity {
            certificate: params.signed_by(&key, &self.0).unwrap(),
            key,
        }
    }

    /// A client that trusts this authority alone.
    pub fn client(&self, identity: Option<&Identity>) -> ClientConfig {
        self.client_of(rustls::ALL_VERSIONS, identity)
    }

    pub fn client_of(
        &self,
        versions: &[&'static SupportedProtocolVersion],
        identity: Option<&Identity>,
    ) -> ClientConfig {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        #[allow(deprecated, reason = "the server uses this provider too")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(versions)
            .unwrap()
            .with_root_certificates(roots);
        let Some(Identity { certificate, key }) = identity else {
            return builder.with_no_client_auth();
        };
        let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
        builder
            .with_client_auth_cert(vec![certificate.der().clone()], key)
            .unwrap()
    }
}

/// A cluster with a folder that holds `ca.crt`, `server.crt` and `server.key`.
pub struct Site {
    pub authority: Authority,
    pub folder: PathBuf,
    pub cluster: Cluster,
}

impl Site {
    pub fn new() -> Site {
        let cluster = Cluster::start();
        let folder = cluster.sandbox().folder("web", 0o755);
        let site = Site {
            authority: Authority::new("site CA"),
            folder,
            cluster,
        };
        site.write_authority(&site.authority);
        site.write_identity("server", &site.authority.issue("127.0.0.1"));
        site
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.join(name), text).unwrap();
    }

    pub fn write_authority(&self, authority: &Authority) {
        self.write("ca.crt", &authority.0.pem());
    }

    pub fn write_identity(&self, name: &str, identity: &Identity) {
        self.write(&format!("{name}.crt"), &identity.certificate.pem());
        self.write(&format!("{name}.key"), &identity.key.serialize_pem());
    }

    /// Starts an exporter with this text as the file `name`.
    pub fn exporter(&self, name: &str, config: &str) -> Exporter {
        self.write(name, config);
        crate::exporter(&self.cluster)
            .args([format!(
                "--web.config.file={}",
                self.folder.join(name).display()
            )])
            .start()
    }
}
