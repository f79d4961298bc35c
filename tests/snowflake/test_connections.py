import json
import subprocess
import sys

import pytest

from inspect_coco.errors import BadInput, NotReady
from inspect_coco.snowflake import LoginKind, resolve_connection
from support.snowflake_server import web_token

PAT = web_token()
OLD_PAT = "ver:1-hint:1234-" + "ETMsDgAAAZ/x+" * 4
ASK_THE_CONNECTOR = """
import json
from snowflake.connector.config_manager import CONFIG_MANAGER as config
name = str(config["default_connection_name"])
print(json.dumps([name, str(config["connections"][name]["account"])]))
"""


def table(account="acme", **more):
    return {"account": account, "user": "ada", "token": PAT, **more}


@pytest.fixture
def resolve(write):
    def resolve(**settings):
        write("connections.toml", {"default": {"account": "my-acme", "user": "ada", **settings}})
        return resolve_connection(None)

    return resolve


TWO = {"default": table("one"), "other": table("two")}
PLATFORM = "../Library/Application Support" if sys.platform == "darwin" else "../.config"
LAYOUTS = {
    "connections.toml": ({"connections.toml": TWO}, {}, "one"),
    "config.toml": ({"config.toml": {"connections": TWO}}, {}, "one"),
    "both files": (
        {
            "config.toml": {"default_connection_name": "other", "connections": {"other": table()}},
            "connections.toml": TWO,
        },
        {},
        "two",
    ),
    "default named in the wrong file": (
        {"connections.toml": {"default_connection_name": "other", **TWO}},
        {},
        "one",
    ),
    "default named by a variable": (
        {"config.toml": {"default_connection_name": "default", "connections": TWO}},
        {"SNOWFLAKE_DEFAULT_CONNECTION_NAME": "other"},
        "two",
    ),
    "SNOWFLAKE_HOME": (
        {"connections.toml": TWO, "../own/connections.toml": {"default": table("own")}},
        {"SNOWFLAKE_HOME": "~/own"},
        "own",
    ),
    "SNOWFLAKE_HOME that does not exist": (
        {"connections.toml": TWO, f"{PLATFORM}/snowflake/connections.toml": {"default": table()}},
        {"SNOWFLAKE_HOME": "~/nowhere"},
        "acme",
    ),
    "SNOWFLAKE_CONNECTIONS": (
        {"connections.toml": TWO},
        {"SNOWFLAKE_CONNECTIONS": '[default]\naccount = "inline"\ntoken = "t"'},
        "inline",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_chooses_the_connection_that_the_real_connector_chooses(write, monkeypatch, layout):
    files, variables, account = LAYOUTS[layout]
    for name, content in files.items():
        write(name, content)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", ASK_THE_CONNECTOR]))
    ours = resolve_connection(None)
    assert [ours.name, ours.account] == theirs
    assert ours.account == account


def test_variables_rank_as_in_snowflake_cli(resolve, monkeypatch):
    monkeypatch.setenv("SNOWFLAKE_CONNECTIONS_DEFAULT_ROLE", "above_the_file")
    monkeypatch.setenv("SNOWFLAKE_USER", "below_the_file")
    monkeypatch.setenv("SNOWFLAKE_WAREHOUSE", "fills_a_gap")
    monkeypatch.setenv("SNOWFLAKE_TOKEN", "another-tools")
    connection = resolve(role="file", password=PAT)
    assert (connection.role, connection.user) == ("above_the_file", "ada")
    assert connection.settings["warehouse"] == "fills_a_gap"
    assert connection.read_credential() == PAT
    assert resolve().read_credential() == "another-tools"


def test_connection_from_variables_alone(monkeypatch):
    for key, value in {"ACCOUNT": "acme", "PASSWORD": PAT, "PORT": "8443"}.items():
        monkeypatch.setenv(f"SNOWFLAKE_CONNECTIONS_CI_{key}", value)
    assert resolve_connection("ci").url == "https://acme.snowflakecomputing.com:8443"


@pytest.mark.parametrize(
    ("settings", "kind", "secret"),
    [
        ({"password": PAT}, LoginKind.PAT, PAT),
        ({"password": OLD_PAT, "authenticator": "snowflake"}, LoginKind.PAT, OLD_PAT),
        ({"password": PAT, "authenticator": "programmatic_access_token"}, LoginKind.PAT, PAT),
        ({"token": "any", "authenticator": "PROGRAMMATIC_ACCESS_TOKEN"}, LoginKind.PAT, "any"),
        ({"token": f" {PAT}\n", "password": "hunter2", "role": ""}, LoginKind.PAT, PAT),
        ({"token": "any", "authenticator": "OAuth"}, LoginKind.OAUTH_TOKEN, "any"),
        ({"private_key_raw": "key"}, LoginKind.KEY_PAIR, "key"),
        ({"authenticator": "externalbrowser", "password": "hunter2"}, LoginKind.BROWSER, ""),
        ({"authenticator": "OAUTH_AUTHORIZATION_CODE"}, LoginKind.LOCAL_OAUTH, ""),
    ],
    ids=range(9),
)
def test_spellings_of_each_login(resolve, settings, kind, secret):
    connection = resolve(**settings)
    assert (connection.login, connection.read_credential()) == (kind, secret)


def test_token_file_beats_token(resolve, write):
    write("token.txt", f"\ufeff{PAT}\r\n")
    connection = resolve(token="stale", token_file_path="~/.snowflake/token.txt")
    assert connection.read_credential() == PAT


@pytest.mark.parametrize("variable", ["PAT_my-acme", "PAT_MY-ACME", "PAT_MY_ACME"])
def test_account_variable_is_only_a_fallback(resolve, monkeypatch, variable):
    monkeypatch.setenv(variable, "fallback")
    assert resolve().read_credential() == "fallback"
    assert resolve(password="hunter2").read_credential() == "fallback"
    assert resolve(password=PAT).read_credential() == PAT


@pytest.mark.parametrize("password", ["hunter2", "correct.horse.battery", "eyJ", "x" * 256])
@pytest.mark.parametrize("authenticator", ["snowflake", "programmatic_access_token"])
def test_ordinary_password_is_not_taken_for_a_pat(resolve, password, authenticator):
    with pytest.raises(NotReady, match="logs in with a password") as refusal:
        resolve(password=password, authenticator=authenticator)
    assert password not in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"authenticator": "username_password_mfa", "password": PAT}, "'username_password_mfa'"),
        ({"authenticator": "https://acme.okta.example"}, "'https://acme.okta.example'"),
        ({"authenticator": "WORKLOAD_IDENTITY"}, "'WORKLOAD_IDENTITY', which is not supported"),
        ({"authenticator": "external_browser"}, "did you mean 'externalbrowser'"),
        ({"authenticator": "oauth_authorization_code", "oauth_client_id": "x"}, "oauth_client_id"),
        ({}, "has no login.*PAT_MY_ACME"),
    ],
)
def test_other_logins_are_refused_by_name(resolve, settings, message):
    with pytest.raises(NotReady, match=message):
        resolve(**settings)


@pytest.mark.parametrize(
    ("settings", "host"),
    [
        ({"account": "org-my_account"}, "org-my-account.snowflakecomputing.com"),
        (
            {"account": "a_b", "preserve_underscores_in_hostname": True},
            "a_b.snowflakecomputing.com",
        ),
        ({"account": "xy1.cn-north-1.aws"}, "xy1.cn-north-1.aws.snowflakecomputing.cn"),
        ({"account": "cn-org"}, "cn-org.snowflakecomputing.com"),
        ({"account": "xy1", "region": "eu-west-1"}, "xy1.eu-west-1.snowflakecomputing.com"),
        ({"account": "xy1", "region": "us-west-2"}, "xy1.snowflakecomputing.com"),
        ({"host": "private_link.example"}, "private_link.example"),
    ],
)
def test_host(resolve, settings, host):
    assert resolve(token=PAT, **settings).url == f"https://{host}"


@pytest.mark.parametrize(
    ("files", "name", "message"),
    [
        ({}, None, "No Snowflake connection is set up"),
        ({"connections.toml": TWO}, "othre", "did you mean 'other'"),
        ({"connections.toml": {"Prod": table()}}, "prod", "did you mean 'Prod'"),
        (
            {"connections.toml": {"default_connection_name": "a", "a": table()}},
            None,
            "It has: 'a'. .* default_connection_name in config.toml",
        ),
        ({"connections.toml": {"connections": TWO}}, "other", r"heading as \[other\]"),
        ({"connections.toml": "", "config.toml": {"connections": TWO}}, None, "replaces all"),
    ],
)
def test_missing_connection_says_why(write, files, name, message):
    for file, content in files.items():
        write(file, content)
    with pytest.raises(NotReady, match=message):
        resolve_connection(name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'[default]\ntoken = "{PAT}', "connections.toml: is not valid TOML"),
        ("[default]".encode("utf-16"), "not UTF-8"),
        ({"default": {"acount": "a", "token": PAT}}, "default.account: is missing; is 'acount'"),
        ({"default": table("https://a.snowflakecomputing.com")}, "default.account: must be an id"),
        ({"default": table("a.snowflakecomputing.com")}, "default.account: must be an id"),
        ({"default": table(host="a.example/path")}, "default.host"),
        ({"default": table(server_url="https://a.example")}, "default.server_url"),
        ({"default": table(port=True)}, "default.port"),
        ({"default": table(protocol="ftp")}, "default.protocol"),
        ({"default": table(role=7)}, "default.role: must be text"),
        ({"default": table(token=f"{PAT}\n{PAT}")}, "default.token: must be the token alone"),
        ({"default": table(token_file_path="/nowhere")}, "/nowhere: cannot be read"),
        ({"default": {"account": "a", "authenticator": "oauth"}}, "default.token: is missing"),
        ({"default": {"account": "a", "authenticator": "externalbrowser"}}, "default.user"),
        ({"default": table(authenticator="snowflake_jwt")}, "default.private_key_file"),
    ],
    ids=range(15),
)
def test_bad_file_names_the_place_and_no_secret(write, content, message):
    write("connections.toml", content)
    with pytest.raises(BadInput, match=message) as error:
        resolve_connection(None)
    assert PAT not in str(error.value)


def test_file_that_others_can_write_is_refused(write):
    path = write("connections.toml", TWO)
    path.chmod(0o644)
    assert resolve_connection(None).account == "one"
    path.chmod(0o664)
    with pytest.raises(BadInput, match="chmod 600"):
        resolve_connection(None)


def test_file_saved_on_windows_beside_a_broken_connection(write):
    write("connections.toml", '\ufeff[bad]\r\nuser=1\r\n[default]\r\nACCOUNT="a "\r\ntoken="t"\r\n')
    assert resolve_connection(None).url == "https://a.snowflakecomputing.com"


def test_description_and_repr_show_no_secret(resolve):
    connection = resolve(
        role="a\nb\x1b[2J", private_key_raw="s3cret", private_key_file_pwd="s3cret"
    )
    assert connection.describe() == (
        "Snowflake connection 'default': account my-acme, user ada, role a b, key pair login"
    )
    assert "s3cret" not in repr(connection) + repr(resolve(token="s3cret", proxy_password="s3cret"))


def test_a_pat_loads_no_heavy_package(write):
    write("connections.toml", TWO)
    script = """
import sys
from inspect_coco.snowflake import open_login, resolve_connection
with open_login(resolve_connection(None), epoch_seconds=1, share_key=False, say=print) as login:
    login.grant("/home")
print({"snowflake", "keyring", "cryptography", "httpx", "inspect_ai"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"set()\n"
