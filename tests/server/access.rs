//! TLS, client certificates and basic auth.

use std::io::{Read, Write};

use rcgen::{CertificateParams, SanType};
use rustls::version::{TLS12, TLS13};
use serde_json::json;
use slurm_lab::{Exporter, Prometheus, eventually};

use crate::client::{Caller, ROUTES};
use crate::pki::{Authority, MUTUAL, Site, TLS, users};

#[test]
fn prometheus_scrapes_with_a_password_or_a_certificate_and_not_without() {
    let site = Site::new();
    site.write_identity("scraper", &site.authority.issue("scraper"));
    let by_password = site.exporter(
        "password.yml",
        &format!("{TLS}{}", users("prometheus", "s3:crét")),
    );
    let by_certificate = site.exporter("certificate.yml", &format!("{TLS}{MUTUAL}"));
    assert!(by_password.url().starts_with("https://"));

    let file = |name| site.folder.join(name);
    let anonymous = json!({ "ca_file": file("ca.crt") });
    let identified = json!({ "ca_file": file("ca.crt"), "cert_file": file("scraper.crt"), "key_file": file("scraper.key") });
    let login = |password| json!({ "username": "prometheus", "password": password });
    let jobs: [(_, &Exporter, _, _, _); 5] = [
        ("password", &by_password, &anonymous, login("s3:crét"), true),
        (
            "wrong password",
            &by_password,
            &anonymous,
            login("s3"),
            false,
        ),
        ("no password", &by_password, &anonymous, json!(null), false),
        (
            "certificate",
            &by_certificate,
            &identified,
            json!(null),
            true,
        ),
        (
            "no certificate",
            &by_certificate,
            &anonymous,
            json!(null),
            false,
        ),
    ];
    let mut prometheus = Prometheus::builder();
    for (name, exporter, tls, login, _) in &jobs {
        let job = json!({
            "job_name": name, "scheme": "https", "tls_config": tls, "basic_auth": login,
            "static_configs": [{ "targets": [exporter.address()] }],
        });
        prometheus = prometheus.scrape_configs(&format!("- {job}"));
    }
    let prometheus = prometheus.start();
    prometheus.wait_for("count(up) == 5");
    for (name, .., is_served) in jobs {
        if is_served {
            prometheus.wait_for(&format!("count(slurm_node_info{{job={name:?}}}) == 2"));
        } else {
            assert_eq!(
                prometheus.value(&format!("max_over_time(up{{job={name:?}}}[1h])")),
                Some(0.0),
                "{name}"
            );
        }
    }
}

#[test]
fn no_route_answers_without_the_right_password() {
    let site = Site::new();
    let headers = "http_server_config:\n  http2: no\n  headers:\n    X-Frame-Options: deny\n";
    let windows = format!(
        "\u{feff}# Scrapers\n{}\n{headers}",
        users("prometheus", "hunter2")
    )
    .replace('\n', "\r\n");
    let exporter = site.exporter("web.yml", &windows);
    let caller = Caller::new(&exporter);
    let right = caller.login("prometheus", "hunter2");
    eventually("a scrape", || right.is_served());

    for route in ROUTES {
        let reply = right.get(route);
        assert_eq!(
            (reply.status, reply.header("X-Frame-Options")),
            (200, Some("deny")),
            "{route}"
        );
        for wrong in [
            caller.clone(),
            caller.login("prometheus", "hunter3"),
            caller.login("prometheus", ""),
            caller.login("stranger", "hunter2"),
            caller.header("Authorization: Basic ***"),
            caller.header("Authorization: Bearer hunter2"),
        ] {
            let reply = wrong.get(route);
            assert_eq!(reply.status, 401, "{route}");
            assert!(
                reply
                    .header("WWW-Authenticate")
                    .unwrap()
                    .starts_with("Basic realm=")
            );
            assert_eq!(reply.text().lines().count(), 1, "{}", reply.text());
        }
    }
    assert_eq!(
        exporter.log_lines("refused 127.0.0.1: wrong user name or password"),
        1
    );
    assert_eq!(exporter.log_lines("hunter"), 0);
}

#[test]
fn only_a_current_certificate_of_the_ca_is_served() {
    let site = Site::new();
    let exporter = site.exporter("web.yml", &format!("{TLS}{MUTUAL}"));
    let plain = Caller::new(&exporter);
    let with = |identity| plain.tls(site.authority.client(identity));
    let scraper = site.authority.issue("scraper");
    eventually("a scrape", || with(Some(&scraper)).is_served());

    let mut past = CertificateParams::new(["scraper".to_owned()]).unwrap();
    past.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let (expired, foreign) = (
        site.authority.sign(past),
        Authority::new("site CA").issue("scraper"),
    );
    for route in ROUTES {
        for identity in [None, Some(&expired), Some(&foreign)] {
            let error = with(identity).try_get(route).unwrap_err();
            assert!(error.to_string().contains("alert"), "{error}");
        }
        let reply = plain.get(route);
        assert_eq!(
            (reply.status, reply.text()),
            (400, "this port needs TLS; use https://\n")
        );
    }
    assert_eq!(exporter.log_lines("TLS handshake with 127.0.0.1 failed"), 1);

    // A silent client and one that stops inside the handshake hold up no one, and expire.
    let mut stalled = [plain.connect(), plain.connect()];
    stalled[1].write_all(&[22, 3, 1, 2]).unwrap();
    assert!(with(Some(&scraper)).at(2).is_served());
    for mut stream in stalled {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn allowed_names_must_match_exactly() {
    let site = Site::new();
    let names =
        "  client_allowed_sans: [scraper.example.org, 127.0.0.9, 'spiffe://example.org/scraper']\n";
    let exporter = site.exporter("web.yml", &format!("{TLS}{MUTUAL}{names}"));
    let mut uri = CertificateParams::default();
    uri.subject_alt_names = vec![SanType::URI(
        "spiffe://example.org/scraper".try_into().unwrap(),
    )];
    for (identity, expected) in [
        (site.authority.issue("scraper.example.org"), 200),
        (site.authority.issue("127.0.0.9"), 200),
        (site.authority.sign(uri), 200),
        (site.authority.issue("login.example.org"), 403),
        (site.authority.issue("*.example.org"), 403),
        (site.authority.issue("127.0.0.1"), 403),
    ] {
        assert_eq!(
            Caller::new(&exporter)
                .tls(site.authority.client(Some(&identity)))
                .get("/")
                .status,
            expected
        );
    }
}

#[test]
fn tls_settings_decide_who_can_connect() {
    let site = Site::new();
    let optional = "client_auth_type: VerifyClientCertIfGiven\n  client_ca_file: ca.crt";
    // The server's key is ECDSA, so the RSA suite leaves TLS 1.2 without one.
    for (index, (setting, expected)) in [
        ("", [true, true]),
        ("min_version: TLS13", [false, true]),
        ("max_version: TLS12", [true, false]),
        (
            "cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]",
            [true, true],
        ),
        (
            "cipher_suites: [TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384]",
            [false, true],
        ),
        ("curve_preferences: [CurveP384]", [true, true]),
        (optional, [true, true]),
    ]
    .into_iter()
    .enumerate()
    {
        let exporter = site.exporter(&format!("web{index}.yml"), &format!("{TLS}  {setting}\n"));
        let connects = |version| {
            Caller::new(&exporter)
                .tls(site.authority.client_of(&[version], None))
                .try_get("/-/healthy")
                .is_ok()
        };
        assert_eq!([&TLS12, &TLS13].map(connects), expected, "{setting}");
    }
}

#[test]
fn a_client_certificate_gets_private_data_and_tls_alone_does_not() {
    let site = Site::new();
    (site.cluster).reconfigure(|config| _ = config.set("PrivateData=jobs"));
    site.cluster.hold("-J secret-plan");
    let optional = MUTUAL.replace("RequireAndVerifyClientCert", "VerifyClientCertIfGiven");
    let exporter = site.exporter("web.yml", &format!("{TLS}{optional}"));
    let identity = site.authority.issue("scraper");
    let [known, anonymous] = [Some(&identity), None]
        .map(|identity| Caller::new(&exporter).tls(site.authority.client(identity)));
    eventually("the job", || {
        known.get("/metrics").text().contains("secret-plan")
    });
    // A password that nothing checks is no credential.
    let reply = anonymous.login("root", "guess").get("/metrics");
    assert!(
        reply
            .text()
            .contains("slurm_exporter_withheld{data=\"jobs\"} 1")
    );
    assert!(!reply.text().contains("secret-plan"));
}
