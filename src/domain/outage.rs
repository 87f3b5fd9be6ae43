//! Tells an outage, which passes with time, from an agent's own failure.

use std::sync::LazyLock;

use regex::Regex;

/// How systems and HTTP clients word a lost network, a failed lookup or a server's error.
const SYMPTOM: &str = r"(?:
    \b E(?:CONN(?:REFUSED|RESET|ABORTED)|NOTFOUND|AI_AGAIN|TIMEDOUT|NET(?:UNREACH|DOWN)|HOSTUNREACH) \b
  | \b connection \s (?:was\s)? (?:error|failed|refused|reset|closed|lost|aborted|timed\sout) (?:\sby\speer)?
  | \b (?:cannot|could\snot|couldn't|failed\sto|unable\sto) \s (?:connect|resolve\s(?:host|proxy))
  | \b network \s (?:error|is\s(?:unreachable|down)|unreachable|fetch\sfailed)
  | \b (?:temporary\sfailure\sin\sname\sresolution|name\sor\sservice\snot\sknown|no\ssuch\shost)
  | \b (?:getaddrinfo|dns\s(?:error|lookup|resolution)|no\sroute\sto\shost|request\stimed\sout)
  | \b (?:fetch\sfailed|error\ssending\srequest|socket\shang\sup|stream\sdisconnected)
  | \b (?:5\d\d\s)? (?:internal\sserver\serror|bad\sgateway|service\sunavailable|gateway\stime-?out)
  | \b (?:http(?:/[\d.]+)?|status|status\scode|error|error\scode) :? \s (?:5\d\d|408) \b
)";

/// The start of a program's error line: `Error:`, `openai.APIConnectionError:`, `curl:`.
const ERROR_LABEL: &str = r"^\W* (?:
    (?:\w+\s)? [\w.]* (?:error|exception|fatal) (?:\scode)? \s? [:(\[\]]
  | (?-i: ERROR \s | [a-z][\w./-]* (?:\stcp)? : \s )
)";

const TEST_OUTPUT: &str = r"assert | expected | (?-i:FAIL) | (?:^|\s) tests? [\s_/:]";

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?xi){source}")).expect("the pattern is valid")
}

/// Whether an error's message names an outage. The text must be known to be an error.
pub fn names_outage(message: &str) -> bool {
    static ANY: LazyLock<Regex> = LazyLock::new(|| pattern(SYMPTOM));
    ANY.is_match(message)
}

/// Whether the output of a program that failed ends by reporting an outage.
///
/// The output may also hold prose and test results that mention one, so only the last line counts,
/// and only if it has the form of an error.
pub fn ends_in_outage(output: &str) -> bool {
    static LABELLED: LazyLock<Regex> = LazyLock::new(|| pattern(ERROR_LABEL));
    static OF_A_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(TEST_OUTPUT));
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"^\W* (?:connect\s|read\s)? {SYMPTOM} (?:\s\S+){{0,3}} \s? (?:[^\w\s]|$)"
        ))
    });
    // What follows an error without being one: a stack trace, and advice on when to retry.
    let is_trailer = |line: &&str| {
        line.is_empty()
            || line.starts_with([' ', '\t', '}'])
            || line.starts_with("Node.js v")
            || line.to_ascii_lowercase().starts_with("retry after")
    };
    output.lines().rfind(|line| !is_trailer(line)).is_some_and(|line| {
        !OF_A_TEST.is_match(line)
            && (BARE.is_match(line) || (LABELLED.is_match(line) && names_outage(line)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_line_that_reports_an_outage_is_one() {
        for output in [
            "curl: (6) Could not resolve host: api.example.test",
            "curl: (22) The requested URL returned error: 502",
            "Working.\nAPI Error: 500 {\"type\":\"api_error\"}\n\n",
            "fatal: unable to access 'https://a.test/': The requested URL returned error: 408",
            "503 Service Unavailable",
            "HTTP 502 Bad Gateway\nretry after 1s",
            "getaddrinfo ENOTFOUND api.example.test",
            "connect ECONNREFUSED 192.0.2.1:443",
            "Connection reset by peer",
            "network is unreachable",
            "Traceback:\n  File \"a.py\"\nopenai.APIConnectionError: Connection error.",
            "openai.InternalServerError: Error code: 503 - {}",
            "dial tcp: lookup api.example.test: no such host",
            "[ERROR] stream disconnected before completion",
            "TypeError: fetch failed\n    at main (a.js:1) {\n  code: 'X'\n}\n\nNode.js v24.1.0",
        ] {
            assert!(ends_in_outage(output), "{output}");
        }
    }

    #[test]
    fn prose_and_test_output_that_mention_an_outage_are_none() {
        for output in [
            "",
            "I made the client retry on ECONNRESET and on 503 Service Unavailable.",
            "Connection refused is now reported to the caller as a typed error",
            "Summary: the handler returns HTTP 500 for a bad id",
            "Error: connect ECONNREFUSED 127.0.0.1:5432\nTests: 1 failed, 3 passed",
            "FAILED tests/test_api.py::test_get - ConnectionError: Connection refused",
            "AssertionError: status 500 is not 200",
            "Error: expected 200, got HTTP 503",
            "error: test failed: connection refused",
            "Error: line 503 has no end",
            "error: could not resolve dependency left-pad",
        ] {
            assert!(!ends_in_outage(output), "{output}");
        }
    }
}
