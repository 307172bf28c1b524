"""Python values as libconfig text: a dict is a group, a list an array, a tuple a list."""
import json
import os


def settings_text(settings):
    return "".join(f"{name} = {value_text(value)};\n"
                   for name, value in settings.items() if value is not None)


def value_text(value):
    if isinstance(value, dict):
        return "{\n" + settings_text(value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(value_text, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(value_text, value)) + ")"
    return json.dumps(value, ensure_ascii=False, default=os.fspath)
