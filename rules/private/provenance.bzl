"""The action that writes the provenance documents of a wheel or an sdist."""

load(":arguments.bzl", "make_file_argument")
load(":recipe.bzl", "write_recipe")
load(":recipe_keys.bzl", "DOCUMENT_SUFFIXES", "FIX_DOCUMENTS")
load(":run_rewheel.bzl", "run_rewheel")

visibility("//...")

def get_lineage_arguments(upstream_provenance):
    """Returns the arguments that pass the provenance File of an already patched input, which may be None."""
    return [make_file_argument("--upstream-provenance=", upstream_provenance)] if upstream_provenance else []

def write_provenance(ctx, subject, *, manifest, origin, mnemonic, upstream_provenance, with_fixes, upstream_url = None):
    """Registers the action. It does not read `subject`, so a change to `origin` neither rewrites nor downloads that file.

    Args:
        ctx: The context of a rule that has the toolchain.
        subject: The patched File. The documents are its siblings.
        manifest: The manifest File from the action that writes `subject`.
        origin: The recipe's Origin keys.
        mnemonic: The action's mnemonic.
        upstream_provenance: The provenance File of an already patched input, or None.
        with_fixes: Whether a recipe in the lineage declares fixes.
        upstream_url: The input's URL, or None.

    Returns:
        A dict from each key of `DOCUMENT_SUFFIXES` to a File. Those in `FIX_DOCUMENTS` are None without fixes.
    """
    documents = {
        name: ctx.actions.declare_file(subject.basename + suffix, sibling = subject)
        for name, suffix in DOCUMENT_SUFFIXES.items()
        if with_fixes or name not in FIX_DOCUMENTS
    }
    recipe_file = write_recipe(ctx, origin, suffix = ".origin.json")
    run_rewheel(
        ctx,
        verb = ["action", "provenance"],
        arguments = [make_file_argument("--manifest=", manifest)] + [
            make_file_argument("--output=%s:" % name, file)
            for name, file in documents.items()
        ] + (["--upstream-url=" + upstream_url] if upstream_url else []) + get_lineage_arguments(upstream_provenance) + recipe_file.arguments,
        inputs = recipe_file.inputs,
        outputs = documents.values(),
        mnemonic = mnemonic,
        progress_message = "Recording the provenance of " + subject.basename,
        reads_whole_wheel = False,
    )
    return {name: documents.get(name) for name in DOCUMENT_SUFFIXES}

def make_output_groups(files):
    """Returns the `OutputGroupInfo` for a dict from group names to a File or None."""
    return OutputGroupInfo(**{name: depset([file] if file else []) for name, file in files.items()})
