"""A rule for each public name.

Bazel's errors call a rule after the global that holds it. Only that of a real test may end in `_test`.
"""

load(":device_code.bzl", "device_code_rule")
load(":library.bzl", "library_rule")
load(":objects.bzl", "objects_rule")

cuda_library = library_rule("cuda", "cuda_library")
cuda_binary = library_rule("cuda", "cuda_binary")
cuda_test_code = library_rule("cuda", "cuda_test")
cuda_objects = objects_rule()
cuda_ptx = device_code_rule("ptx")
cuda_cubin = device_code_rule("cubin")
cuda_fatbin = device_code_rule("fatbin")
hip_library = library_rule("hip", "hip_library")
hip_binary = library_rule("hip", "hip_binary")
hip_test_code = library_rule("hip", "hip_test")

RULES = struct(
    cuda_library = cuda_library,
    cuda_binary = cuda_binary,
    cuda_test = cuda_test_code,
    cuda_objects = cuda_objects,
    cuda_ptx = cuda_ptx,
    cuda_cubin = cuda_cubin,
    cuda_fatbin = cuda_fatbin,
    hip_library = hip_library,
    hip_binary = hip_binary,
    hip_test = hip_test_code,
)

def with_archs(attributes):
    """Lets `archs` be a string or a list, though an attribute has one type.

    Args:
        attributes: What the user wrote.

    Returns:
        The attributes for a rule.
    """
    archs = attributes.get("archs")

    # A macro cannot look into a select(), and its text is all that shows a list there.
    if type(archs) == "list" or (type(archs) == "select" and "[" in str(archs)):
        return attributes | {"archs": None, "archs_as_list": archs}
    return attributes
