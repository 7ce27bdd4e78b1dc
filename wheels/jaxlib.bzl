"""Pins a CUDA build of jaxlib by its versions, which determine its file name and URL."""

load("//rules:extensions.bzl", "declare_wheel_pin")

def _abbreviate_version(prefix, version):
    """Turns 10.1.243 into cuda101, and returns cuda101 unchanged."""
    return version if version.startswith(prefix) else prefix + "".join(version.split(".")[:2])

def get_jaxlib_url(version, cuda, python, cudnn = "", abi = "none", platform = ""):
    """Returns the URL of a build of jaxlib for x86-64 Linux. The arguments are `jaxlib.release`'s.

    Args:
        version: jaxlib's version.
        cuda: CUDA's version.
        python: Python's version.
        cudnn: cuDNN's version, if the build names one.
        abi: The ABI tag.
        platform: The platform tag, without the architecture.

    Returns:
        A URL.
    """
    cuda = _abbreviate_version("cuda", cuda)
    label = cuda + "." + _abbreviate_version("cudnn", cudnn) if cudnn else cuda
    numbers = [int(number) for number in version.split(".")]
    platform = platform or ("linux" if numbers <= [0, 1, 49] else "manylinux2010")
    return "https://storage.googleapis.com/jax-releases/%s/jaxlib-%s+%s-%s-%s-%s_x86_64.whl" % (
        cuda,
        version,
        label,
        _abbreviate_version("cp", python),
        abi,
        platform,
    )

def _jaxlib_impl(ctx):
    for module in ctx.modules:
        for tag in module.tags.release:
            url = get_jaxlib_url(tag.version, tag.cuda, tag.python, tag.cudnn, tag.abi, tag.platform)
            declare_wheel_pin(tag.name, {url: tag.sha256})
    return ctx.extension_metadata(reproducible = True)

jaxlib = module_extension(
    implementation = _jaxlib_impl,
    tag_classes = {
        "release": tag_class(attrs = {
            "abi": attr.string(doc = "The ABI tag. Later releases repeat the Python tag here.", default = "none"),
            "cuda": attr.string(doc = "CUDA's version, such as `10.1.243`, `11` or `cuda101`.", mandatory = True),
            "cudnn": attr.string(doc = "cuDNN's version, such as `8.6`, if the build names one."),
            "name": attr.string(doc = "The repository's name.", mandatory = True),
            "platform": attr.string(doc = "The platform tag without `_x86_64`. The default is `linux` up to 0.1.49, then `manylinux2010`."),
            "python": attr.string(doc = "Python's version, such as `3.7.9` or `cp37`.", mandatory = True),
            "sha256": attr.string(doc = "The wheel's SHA-256.", mandatory = True),
            "version": attr.string(doc = "jaxlib's version.", mandatory = True),
        }),
    },
)
