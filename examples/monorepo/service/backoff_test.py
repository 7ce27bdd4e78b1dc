import unittest
from importlib import metadata

from requests.adapters import Retry


class BackoffTest(unittest.TestCase):
    def test_requests_uses_the_patched_urllib3(self):
        self.assertEqual(Retry.DEFAULT_BACKOFF_MAX, 10)

    def test_versions_have_the_local_label(self):
        self.assertRegex(metadata.version("urllib3"), r"\+acme\.1$")
        self.assertRegex(metadata.version("charset-normalizer"), r"\+acme\.1$")


if __name__ == "__main__":
    unittest.main()
