"""Rewords the C library's errors, so that they speak of the Python call and its arguments.

It runs only after a failure. It finds the call on the stack, so a call that succeeds pays nothing.
"""

import inspect
import re

# For each field of C's descs and args: what to call it, and then the arguments that can give it.
_FIELDS = {
    "in": ("the input", "a x ar inputs d_in d_in1 d_samples"),
    "second": ("the second input", "inputs d_in2"),
    "out": ("the result", "out d_out d_first_part_out d_histogram"),
    "op": ("the operator", "op"),
    "accumulator": ("the accumulator", "dtype"),
    "init": ("the initial value", "init initial h_init init_value"),
    "offsets": ("the offsets", "offsets start_offsets_in"),
    "ends": ("the ends of the segments", "end_offsets_in"),
    "segment_count": ("the number of segments", "num_segments"),
    "labels": ("the labels", "labels"),
    "group_count": ("the number of groups", "groups"),
    "gather": ("the rows to gather", "gather"),
    "count": ("the number of items", "num_items num_samples"),
    "shape": ("the shape", ""),
    "axes": ("the axes", "axis"),
    "axis": ("the axis", "axis"),
    "keys": ("the keys", "keys a ar d_in_keys"),
    "out_keys": ("the result", "d_out_keys"),
    "spare_keys": ("the spare buffer of the keys", ""),
    "values": ("the values", "values d_in_values d_in_items"),
    "out_values": ("the result", "d_out_values d_out_items"),
    "spare_values": ("the spare buffer of the values", ""),
    "out_indices": ("the indices", ""),
    "line_k": ("the k of each line", "line_k"),
    "less": ("the comparator", "op comp"),
    "equal": ("the test for equality", "op"),
    "predicate": ("the predicate", "predicate cond select_first_part_op"),
    "second_predicate": ("the second predicate", "select_second_part_op"),
    "second_out": ("the second part", "d_second_part_out"),
    "rest": ("the rest", "d_unselected_out"),
    "out_count": ("the count of results", "out_count d_num_selected_out d_out_num_selected"),
    "weights": ("the weights", "weights"),
    "edges": ("the edges", "bins"),
    "bin_count": ("the number of bins", ""),
    "lower": ("the lower edge", "lower_level h_lower_level"),
    "upper": ("the upper edge", "upper_level h_upper_level"),
    "sorted": ("the sorted items", "a d_data"),
    "needles": ("the values", "v d_values"),
    "needle_count": ("the number of values", "num_values"),
    "stages": ("the stages", "stages"),
    "map": ("the map", "map"),
    "line_map": ("the map of the lines", "line"),
    "line_out": ("the result for each line", "line_out"),
    "per_position": ("an input that is the same in every line", ""),
    "per_line": ("an input with one value for each line", ""),
    "temp": ("the temp storage", "temp_storage"),
    "temp_size": ("the size of temp_storage", ""),
}
_TYPES = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat"}
_FLOAT8 = {"4m3": "float8_e4m3fn", "5m2": "float8_e5m2"}
_OPERATORS = {"TIMES": "MULTIPLIES", "MIN": "MINIMUM", "MAX": "MAXIMUM"}


def _outermost_call() -> tuple[str, set[str]]:
    """The name and the parameters of the package's function that the user called."""
    frame = inspect.currentframe()
    code = None
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] == __package__:
        if frame.f_globals["__name__"] != f"{__package__}._replay":
            code = frame.f_code
        frame = frame.f_back
    assert code is not None
    positional, rest, _ = inspect.getargs(code)
    return code.co_name, {*positional, rest or ""}


def reword(text: bytes) -> str:
    function, parameters = _outermost_call()

    def field(found: re.Match[str]) -> str:
        described, arguments = _FIELDS.get(found[1], (found[1], ""))
        return next((f"`{name}`" for name in arguments.split() if name in parameters), described)

    message = text.decode(errors="replace")
    message = re.sub(r"\b(?:args|desc)\.(\w+)(?:\[\d+\])?", field, message)
    message = re.sub(r"\bWF_(\w+)", lambda found: _OPERATORS.get(found[1], found[1]), message)
    message = re.sub(r"\b(i|u|f|bf)(8|16|32|64)\b", lambda m: _TYPES[m[1]] + m[2], message)
    message = re.sub(r"\bf8e(4m3|5m2)\b", lambda m: _FLOAT8[m[1]], message)
    message = message.replace(" is null, but ", " is not given, but ").replace(
        "args has", "the call has"
    )
    return message if function.startswith("_") or function == "reword" else f"{function}: {message}"
