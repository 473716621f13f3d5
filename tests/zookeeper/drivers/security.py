"""For security.sh."""
import ssl
import struct

from kazoo.client import KazooClient
from kazoo.security import make_acl

from wire import (HOSTS, NO_AUTH, PING, WHO_AM_I, Closed, Link, create, dial, get_data, text,
                  value_of)

SECURE_HOST = "127.0.0.1:2281"


def secure_link(certificate=None):
    context = ssl.create_default_context(cafile="authority.pem")
    if certificate:
        context.load_cert_chain(certificate)
    return Link(over=context.wrap_socket(dial(SECURE_HOST), server_hostname="server"))


def is_refused(certificate):
    try:
        secure_link(certificate)
    except (ssl.SSLError, Closed):
        return True
    return False


def certificates_are_identities():
    link = secure_link("client.pem")
    assert text("x509") + text("CN=client,O=tests") in link.do(WHO_AM_I)
    large = bytes(range(256)) * 4096
    link.do(create("/sealed", large, acl=[make_acl("x509", "CN=client,O=tests", all=True)]))
    assert value_of(link.do(get_data("/sealed"))) == large
    assert Link().code(get_data("/sealed")) == NO_AUTH
    assert secure_link("server.pem").code(get_data("/sealed")) == NO_AUTH
    assert is_refused(None)
    assert is_refused("stranger.pem")


def certificates_are_optional():
    assert b"x509" not in secure_link().do(WHO_AM_I)
    assert b"x509" in secure_link("client.pem").do(WHO_AM_I)
    assert is_refused("stranger.pem")


def has_id(certificate, expected):
    reply = secure_link(certificate).do(WHO_AM_I)
    assert text("x509") + text(expected) in reply, reply


def sasl_client(user, password):
    client = KazooClient(HOSTS[0], sasl_options={
        "mechanism": "DIGEST-MD5", "username": user, "password": password})
    client.start()
    return client


def sasl_is_required():
    link = Link()
    assert link.code(PING) == -124
    link.await_close()
    link = Link()
    link.do((102, text("")))
    assert link.code((102, text('username="app",response=0'))) == -124
    link.await_close()
    app, admin = sasl_client("app", 'a "b"; c'), sasl_client("admin", "d")
    app.create("/app", b"x", acl=[make_acl("auth", "", all=True)])
    assert [entry.id for entry in admin.get_acls("/app")[0]] == [("sasl", "app")]
    app.stop()
    admin.stop()


def no_client_can_claim_a_uid():
    for scheme in ("uid", "gid", "super", "world", "sasl", "x509"):
        link = Link()
        assert link.code((100, struct.pack("!i", 0) + text(scheme) + text("0"))) == -115
        link.await_close()
