//! Downloads, from a server on loopback.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc::{self, Receiver},
    thread,
};

use super::{Sandbox, assert_has, message, write};
use crate::codegen::read::pin::{self, Inputs, Request};

/// The SHA-256 of `abc`, from FIPS 180.
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// A workspace that pins `abc` for each file, and the paths that its server is asked for. The
/// server has `abc` under the tag `v1`, `other` under `v2`, and nothing else.
fn serve(tag: &str) -> (Sandbox, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/{{tag}}/{{file}}", listener.local_addr().unwrap());
    let (log, requests) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let (status, body) = match path.split('/').nth(1) {
                Some("v1") => ("200 OK", "abc"),
                Some("v2") => ("200 OK", "other"),
                _ => ("404 Not Found", ""),
            };
            log.send(path.to_owned()).unwrap();
            write!(stream, "HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    let sandbox = Sandbox::new();
    let pin = format!(
        "[xml]\ntag = \"{tag}\"\nurl = \"{url}\"\nsha256 = {{ \"cl.xml\" = \"{ABC}\" }}\n\
         [headers]\ntag = \"v1\"\nurl = \"{url}\"\nsha256 = {{ \"a.h\" = \"{ABC}\" }}\n"
    );
    write(&sandbox.root().join(pin::PIN), pin);
    (sandbox, requests)
}

fn fetch(sandbox: &Sandbox, xml: &Request) -> anyhow::Result<Inputs> {
    pin::inputs(sandbox.root(), xml, &Request::default())
}

#[test]
fn each_file_is_downloaded_once_unless_its_copy_is_damaged() {
    let (sandbox, requests) = serve("v1");
    for _ in 0..2 {
        let inputs = fetch(&sandbox, &Request::default()).unwrap();
        assert_eq!([&inputs.xml.content, &inputs.headers["a.h"].content], ["abc", "abc"]);
    }
    assert_eq!(requests.try_iter().collect::<Vec<_>>(), ["/v1/cl.xml", "/v1/a.h"]);

    sandbox.edit(".cache/khronos/v1/cl.xml", |_| "ab".to_owned());
    assert_eq!(fetch(&sandbox, &Request::default()).unwrap().xml.content, "abc");
    assert_eq!(requests.try_iter().collect::<Vec<_>>(), ["/v1/cl.xml"]);
}

#[test]
fn a_wrong_or_missing_download_is_an_error_and_is_not_kept() {
    for (tag, parts) in [("v2", ["/v2/cl.xml has the SHA-256", ABC]), ("v9", ["404", "--xml FILE"])]
    {
        let (sandbox, _requests) = serve(tag);
        let before = sandbox.snapshot();
        assert_has(&message(fetch(&sandbox, &Request::default())), &parts);
        assert!(sandbox.snapshot() == before);
    }
}

#[test]
fn a_new_tag_gets_its_own_hash() {
    let (sandbox, _requests) = serve("v1");
    let moved = fetch(&sandbox, &Request { path: None, tag: Some("v2".to_owned()) }).unwrap();
    write(&sandbox.root().join(pin::PIN), moved.pin);
    let inputs = fetch(&sandbox, &Request::default()).unwrap();
    assert_eq!([inputs.tag, inputs.xml.content], ["v2", "other"]);
    assert!(inputs.mismatches.is_empty());
}

#[test]
fn a_local_file_is_used_but_noted_if_it_is_not_the_pinned_one() {
    let (sandbox, requests) = serve("v1");
    let local = Request { path: Some(sandbox.scratch("mine.xml", "mine").into()), tag: None };
    let inputs = fetch(&sandbox, &local).unwrap();
    assert_eq!(inputs.xml.content, "mine");
    assert_has(&inputs.mismatches.concat(), &["mine.xml is not the cl.xml of v1"]);
    assert_eq!(requests.try_iter().collect::<Vec<_>>(), ["/v1/a.h"]);
}
