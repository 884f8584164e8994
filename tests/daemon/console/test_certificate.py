import ssl

from cryptography import x509

from clinicline.daemon.console.certificate import console_certificate
from clinicline.daemon.settings.schema import Settings


def test_off_loopback_the_console_signs_and_keeps_a_certificate_for_its_names(tmp_path):
    def served(**http):
        return console_certificate(Settings(http=http, state={"dir": tmp_path}))

    assert served(listen="127.0.0.1:8080") is None
    first = served(listen="0.0.0.0:8080").read_bytes()
    assert served(listen="0.0.0.0:8080").read_bytes() == first
    renamed = served(listen="0.0.0.0:8080", public_url="https://phones.example")
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(renamed)
    public = renamed.with_suffix(".crt").read_bytes()
    assert b"PRIVATE" not in public
    names = x509.load_pem_x509_certificate(public).extensions[0].value
    assert "phones.example" in names.get_values_for_type(x509.DNSName)
