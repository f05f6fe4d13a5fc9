import logging
import re
import time

import pytest
from fastapi.testclient import TestClient

from omop_adapter.errors import InputError
from sequela.server.access import tokens
from tests.server_process import OWNER_TOKEN
from tests.support import query

OWN_PAGE = {"Origin": "http://testserver"}


@pytest.fixture(scope="module")
def owner(serving, new_file):
    limits = {"failed_sign_ins_per_minute": 1000}
    with serving(new_file(), limits=limits) as client:
        yield client


@pytest.fixture
def browser(owner):
    return TestClient(owner.app, follow_redirects=False)


def token_for(owner, *rights):
    return owner.hospital.keyring.reissue(" and ".join(rights), rights)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def every_route(app):
    from sequela.server.app import ROUTERS

    def walk(routes, prefix=""):
        for route in routes:
            if hasattr(route, "original_router"):
                yield from walk(route.original_router.routes, prefix + route.include_context.prefix)
            else:
                yield from ((method, prefix + route.path) for method in route.methods)

    found = {(method, re.sub(r"\{[^}]+\}", "1", path)) for method, path in walk(app.routes)}
    assert len(found) > len(ROUTERS)
    return found | {(method, path) for method in ("POST", "PUT", "DELETE") for path in ("/fhir", "/fhir/1")}


def test_everything_but_health_and_sign_in_needs_a_token(owner, browser):
    routes = every_route(owner.app) | {
        ("GET", "/no/such/page"),
        ("GET", "/health/"),
        ("OPTIONS", "/api/cases"),
    }
    assert {("GET", "/docs"), ("GET", "/openapi.json"), ("GET", "/api/cases"), ("POST", "/fhir")} < routes
    for headers in ({}, bearer("wrong"), {"Authorization": f"Basic {OWNER_TOKEN}"}):
        answers = {route: browser.request(*route, headers=headers) for route in routes}
        not_refused = {route for route, answer in answers.items() if answer.status_code != 401}
        assert not_refused == {("GET", "/health"), ("HEAD", "/health"), ("GET", "/sign-in")}
    assert answers["POST", "/fhir"].json()["issue"][0]["code"] == "login"
    assert answers["POST", "/fhir"].headers["WWW-Authenticate"].startswith("Bearer")


def test_a_program_that_accepts_html_is_refused_and_not_redirected(browser):
    assert browser.post("/fhir", headers={"Accept": "text/html, */*"}).status_code == 401


def test_a_sender_can_read_and_change_nothing(owner, browser):
    sender = bearer(token_for(owner, "send"))
    allowed = {
        path
        for method, path in every_route(owner.app)
        if browser.request(method, path, headers=sender).status_code not in (401, 403)
    }
    harmless = {"/health", "/sign-in", "/sign-out", "/docs", "/docs/style.css", "/openapi.json"}
    assert allowed - harmless == {"/fhir", "/fhir/1"}


@pytest.mark.parametrize(
    ("right", "method", "path"),
    [
        ("send", "POST", "/fhir"),
        ("read", "GET", "/api/signals"),
        ("read", "GET", "/api/cases"),
        ("review", "POST", "/api/opinions"),
        ("review", "POST", "/api/jobs"),
        (None, "GET", "/api/audit"),
        (None, "POST", "/api/tokens"),
    ],
)
def test_each_right_opens_only_its_own_routes(owner, browser, right, method, path):
    for held in tokens.RIGHTS:
        answer = browser.request(method, path, headers=bearer(token_for(owner, held)))
        assert (answer.status_code == 403) == (held != right)


def test_tokens_are_stored_hashed_and_can_be_revoked(db):
    secret = tokens.add_token(db, "Ward 3", ["review", "read"], days=30)
    assert secret not in str(db.read("results.access_token").to_pylist())
    (token,) = tokens.list_tokens(db)
    assert (token.name, token.rights, token.is_valid) == ("Ward 3", ["read", "review"], True)
    assert (token.expires_at - token.created_at).days == 30
    with pytest.raises(InputError, match="taken"):
        tokens.add_token(db, "ward 3", ["read"])
    tokens.revoke_token(db, "Ward 3")
    tokens.add_token(db, "Ward 3", ["read"])
    assert [token.is_valid for token in tokens.list_tokens(db)] == [False, True]


@pytest.mark.parametrize(
    ("name", "rights", "days"),
    [
        ("Owner", ["read"], None),
        ("two\nlines", ["read"], None),
        ("=cell", ["read"], None),
        ("a", ["manage"], None),
        ("a", [], None),
        ("a", ["read"], 0),
        ("a", ["read"], float("nan")),
    ],
)
def test_a_token_that_makes_no_sense_is_refused(owner, name, rights, days):
    with pytest.raises(InputError), owner.hospital.keyring.changing() as db:
        tokens.add_token(db, name, rights, days)


def test_an_expired_token_is_refused(owner, browser):
    made = owner.post("/api/tokens", json={"name": "Locum", "rights": ["read"], "days": 1}).json()["token"]
    assert browser.get("/api/signals", headers=bearer(made)).status_code == 200
    with owner.hospital.keyring.changing() as db:
        db.execute(query("UPDATE results.access_token SET expires_at = created_at WHERE name = 'Locum'"))
    refused = browser.get("/api/signals", headers=bearer(made))
    assert (refused.status_code, 'error="invalid_token"' in refused.headers["WWW-Authenticate"]) == (
        401,
        True,
    )


def test_a_browser_signs_in_returns_to_its_page_and_signs_out(owner, browser):
    sent_away = browser.get("/docs?a=1", headers={"Accept": "text/html"})
    assert sent_away.headers["Location"] == "/sign-in?next=%2Fdocs%3Fa%3D1"
    token = token_for(owner, "read")
    entered = browser.post("/sign-in", data={"token": f" {token}\n", "next": "/docs?a=1"}, headers=OWN_PAGE)
    assert (entered.status_code, entered.headers["Location"]) == (303, "/docs?a=1")
    cookie = entered.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and token not in cookie
    assert browser.get("/docs").status_code == 200
    assert (
        owner.get("/api/audit?limit=1").json()[0].items() >= {"caller": "read", "what": "signed in"}.items()
    )
    assert browser.post("/sign-out", headers=OWN_PAGE).status_code == 303
    assert browser.get("/docs", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


def test_over_https_the_cookie_is_secure(owner):
    secure = TestClient(owner.app, "https://testserver", follow_redirects=False)
    entered = secure.post("/sign-in", data={"token": OWNER_TOKEN})
    assert "Secure" in entered.headers["Set-Cookie"]
    assert "max-age" in entered.headers["Strict-Transport-Security"]


def test_over_https_only_a_cookie_that_no_other_host_could_set_counts(owner):
    secure = TestClient(owner.app, "https://testserver", follow_redirects=False)
    cookie = secure.post("/sign-in", data={"token": OWNER_TOKEN}).headers["Set-Cookie"]
    assert cookie.startswith("__Host-") and "Path=/;" in cookie and "Domain" not in cookie
    unprefixed = {"Cookie": cookie.partition(";")[0].removeprefix("__Host-")}
    assert [secure.get("/docs", headers=each).status_code for each in ({}, unprefixed)] == [200, 401]
    left = secure.post("/sign-out", headers={"Origin": "https://testserver"}).headers["Set-Cookie"]
    assert left.startswith("__Host-") and "Secure" in left


def test_behind_an_unlisted_proxy_with_https_the_cookie_is_secure(browser):
    entered = browser.post("/sign-in", data={"token": OWNER_TOKEN}, headers={"Origin": "https://testserver"})
    cookie = entered.headers["Set-Cookie"]
    assert "Secure" in cookie
    assert browser.get("/docs", headers={"Cookie": cookie.partition(";")[0]}).status_code == 200


def test_signing_in_on_another_port_of_the_host_ends_no_session(browser):
    servers = ["http://127.0.0.1:8000", "http://127.0.0.1:8001"]
    first, second = (browser.post(f"{each}/sign-in", data={"token": OWNER_TOKEN}) for each in servers)
    assert first.cookies.keys() != second.cookies.keys()
    assert [browser.get(f"{each}/docs").status_code for each in servers] == [200, 200]


def test_a_token_without_the_right_is_told_so_as_rfc_6750_asks(owner, browser):
    refused = browser.get("/api/signals", headers=bearer(token_for(owner, "send")))
    assert 'error="insufficient_scope"' in refused.headers["WWW-Authenticate"]


def test_only_a_reader_can_sign_in(owner, browser):
    for token, status in (("wrong", 401), (token_for(owner, "send"), 403)):
        refused = browser.post("/sign-in", data={"token": token}, headers={"Accept": "text/html"})
        assert (refused.status_code, dict(refused.cookies)) == (status, {})
        assert "<form" in refused.text and f'"{token}"' not in refused.text


@pytest.mark.parametrize(
    "away", ["//example.org", "https://example.org", "/\\example.org", "/\t/example.org"]
)
def test_signing_in_never_leads_to_another_site(browser, away):
    assert browser.post("/sign-in", data={"token": OWNER_TOKEN, "next": away}).headers["Location"] == "/"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (OWN_PAGE, 200),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://behind.a.proxy"}, 200),
        ({"Origin": "http://example.org"}, 403),
        ({"Origin": "http://testserver:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({}, 403),
    ],
)
def test_a_cookie_changes_things_only_from_our_own_pages(browser, headers, status):
    browser.post("/sign-in", data={"token": OWNER_TOKEN})
    assert browser.post("/fhir", headers=headers).status_code == status


def test_another_site_cannot_sign_a_browser_in(browser):
    refused = browser.post("/sign-in", data={"token": OWNER_TOKEN}, headers={"Sec-Fetch-Site": "cross-site"})
    assert (refused.status_code, dict(refused.cookies)) == (403, {})


def test_revoking_a_token_ends_its_sessions_at_once(owner, browser):
    browser.post("/sign-in", data={"token": token_for(owner, "read")})
    assert browser.get("/api/signals").status_code == 200
    assert owner.delete("/api/tokens/read").status_code == 204
    assert browser.get("/api/signals").status_code == 401


@pytest.mark.parametrize("limit", ["session_idle_minutes", "session_hours"])
def test_a_session_expires(serving, new_file, limit):
    with serving(new_file(), services=[], limits={limit: 1e-6}) as client:
        browser = TestClient(client.app, follow_redirects=False)
        assert browser.post("/sign-in", data={"token": OWNER_TOKEN}).cookies
        time.sleep(0.01)
        assert browser.get("/docs").status_code == 401


@pytest.mark.parametrize("path", ["/", "/docs", "/sign-in", "/api/signals", "/no/such/page"])
def test_every_answer_has_the_security_headers(owner, path):
    headers = owner.get(path).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert not re.search(r"script-src[^;]*unsafe|http", policy)
    assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


def test_the_log_holds_no_id_token_or_data(owner, browser, caplog):
    caplog.set_level(logging.DEBUG, "sequela.server")
    owner.put("/fhir/Patient/PRIVATE", json={"resourceType": "Patient", "id": "PRIVATE", "gender": 1})
    owner.get("/api/cases/PRIVATE/1?person=PRIVATE")
    owner.get("/PRIVATE")
    browser.get("/api/cases?token=PRIVATE", headers=bearer("PRIVATE"))
    logged = "\n".join(each.getMessage() for each in caplog.records if each.name.startswith("sequela"))
    assert "owner GET /api/cases/{episode_id}/{drug} 422" in logged
    assert "PRIVATE" not in logged and OWNER_TOKEN not in logged


def test_a_fault_shows_its_place_but_not_its_message(serving, new_file, caplog):
    with serving(new_file(), services=[]) as client:
        client.app.get("/fault")(lambda: {}["PRIVATE"])
        answer = client.get("/fault")
    assert (answer.status_code, answer.json()["issue"][0]["code"]) == (500, "exception")
    assert "KeyError at" in caplog.text
    assert "PRIVATE" not in caplog.text + answer.text
