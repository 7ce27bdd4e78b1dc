"""An inner backend without the optional metadata, editable and sdist hooks. It logs each build to builds.log."""

import base64
import hashlib
import os
import zipfile


class Backend:
    def get_requires_for_build_wheel(self, config_settings=None):
        return ["compiler"]

    def build_wheel(self, wheel_directory, config_settings=None, metadata_directory=None):
        version = os.environ["DEMO_VERSION"]
        with open("builds.log", "a") as log:
            print(version, config_settings, file=log)
        info = f"demo-{version}.dist-info"
        files = {
            f"{info}/METADATA": f"Metadata-Version: 2.4\nName: demo\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        record = ""
        for name, text in files.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
            record += f"{name},sha256={digest},{len(text)}\n"
        files[f"{info}/RECORD"] = record + f"{info}/RECORD,,\n"
        filename = f"demo-{version}-py3-none-any.whl"
        with zipfile.ZipFile(os.path.join(wheel_directory, filename), "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
        return filename


hooks = Backend()
