//! Certificates and users change without a restart.

use std::fs;
use std::time::{Duration, Instant};

use slurm_lab::eventually;

use crate::client::Caller;
use crate::pki::{Authority, MUTUAL, Site, TLS, users};

#[test]
fn certificates_and_the_client_ca_rotate() {
    let site = Site::new();
    let exporter = site.exporter("web.yml", &format!("{TLS}{MUTUAL}"));
    let (old, new) = (&site.authority, &Authority::new("new CA"));
    let is_served = |trusted: &Authority, issuer: &Authority| {
        Caller::new(&exporter)
            .tls(trusted.client(Some(&issuer.issue("scraper"))))
            .is_served()
    };
    eventually("a scrape", || is_served(old, old));

    // Halfway through a rotation, the new certificate lies beside the old key.
    site.write_identity("next", &new.issue("127.0.0.1"));
    fs::rename(site.folder.join("next.crt"), site.folder.join("server.crt")).unwrap();
    eventually("the mismatch to be logged", || {
        assert!(is_served(old, old));
        exporter.log_lines("server.key does not match") == 1
    });
    fs::rename(site.folder.join("next.key"), site.folder.join("server.key")).unwrap();
    eventually("the new certificate", || is_served(new, old));
    assert!(!is_served(old, old) && !is_served(new, new));

    site.write_authority(new);
    eventually("the new client CA", || is_served(new, new));
    assert!(!is_served(new, old));
}

#[test]
fn users_rotate_and_a_bad_file_changes_nothing() {
    let site = Site::new();
    let exporter = site.exporter("web.yml", &users("prometheus", "first"));
    let anonymous = Caller::new(&exporter);
    let (first, second) = (
        anonymous.login("prometheus", "first"),
        anonymous.login("prometheus", "second"),
    );
    eventually("a scrape", || first.is_served());

    site.write("web.yml", &users("prometheus", "second"));
    eventually("the new password", || second.is_served());
    assert_eq!(first.get("/metrics").status, 401);

    let holds = || {
        assert!(second.is_served());
        assert_eq!(anonymous.get("/metrics").status, 401);
    };
    let is_logged = |cause| {
        eventually(cause, || {
            holds();
            exporter.log_lines(cause) > 0
        });
    };
    site.write("web.yml", "");
    is_logged("turns off basic auth");
    site.write("web.yml", "basic_auth_users: [\n");
    is_logged("invalid YAML");
    fs::remove_file(site.folder.join("web.yml")).unwrap();
    is_logged("No such file");
    let logged = Instant::now();
    eventually("two more looks at the file", || {
        holds();
        logged.elapsed() > Duration::from_millis(2500)
    });
    assert_eq!(exporter.log_lines("No such file"), 1);

    site.write("web.yml", &users("viewer", "third"));
    eventually("the new user", || {
        anonymous.login("viewer", "third").is_served()
    });
    assert_eq!(second.get("/metrics").status, 401);
}
