"""Tests the URLs that jaxlib.bzl computes."""

load("@bazel_skylib//lib:unittest.bzl", "asserts", "unittest")
load(":jaxlib.bzl", "get_jaxlib_url")

def _jaxlib_url_test_impl(ctx):
    env = unittest.begin(ctx)
    for path, url in {
        "cuda100/jaxlib-0.1.49+cuda100-cp36-none-linux_x86_64.whl": get_jaxlib_url("0.1.49", "10.0.130", "3.6.12"),
        "cuda101/jaxlib-0.1.57+cuda101-cp37-none-manylinux2010_x86_64.whl": get_jaxlib_url("0.1.57", "cuda101", "cp37"),
        "cuda101/jaxlib-0.1.9+cuda101-cp37-none-linux_x86_64.whl": get_jaxlib_url("0.1.9", "10.1", "3.7"),
        "cuda11/jaxlib-0.4.25+cuda11.cudnn86-cp312-cp312-manylinux2014_x86_64.whl": get_jaxlib_url("0.4.25", "11", "3.12", "8.6", "cp312", "manylinux2014"),
    }.items():
        asserts.equals(env, "https://storage.googleapis.com/jax-releases/" + path, url)
    return unittest.end(env)

jaxlib_url_test = unittest.make(_jaxlib_url_test_impl)
