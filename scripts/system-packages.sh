#!/bin/sh
# Install whichever Debian or Ubuntu packages are missing, for the groups named: `run`, `test`, `wine`.
set -eu

wanted=""
for group in "$@"; do
    case "$group" in
        run)
            wanted="$wanted libegl1 libgl1 libopengl0 libegl-mesa0 libgl1-mesa-dri"
            "${PYTHON:-python3}" -c "import ensurepip" 2>/dev/null || wanted="$wanted python3 python3-venv"
            ;;
        test)
            wanted="$wanted ffmpeg git g++ libglx-mesa0 libegl-dev libgl-dev libosmesa6 libvulkan1 mesa-vulkan-drivers"
            wanted="$wanted xvfb xauth xdotool x11-xserver-utils openssl fonts-noto-core fonts-noto-color-emoji"
            wanted="$wanted gstreamer1.0-tools gstreamer1.0-gl gstreamer1.0-plugins-base gstreamer1.0-plugins-good"
            wanted="$wanted gstreamer1.0-python3-plugin-loader python3-gst-1.0 gir1.2-gst-plugins-base-1.0"
            # Ubuntu's Chromium is a snap, which apt cannot always install. Without a browser, those tests skip.
            if grep -qs '^ID=debian' /etc/os-release; then wanted="$wanted chromium chromium-driver"; fi
            ;;
        wine)
            wanted="$wanted wine wine64 xvfb xauth libglx-mesa0 binutils-mingw-w64-x86-64 python3-pip"
            ;;
    esac
done

if [ "$(uname)" = Darwin ]; then
    echo "macOS stops at OpenGL 4.1, and Crossframe needs 4.5. Run it in a Linux container: see docs/installing.md." >&2
    exit 1
fi
if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. docs/installing.md names other systems' packages. Those here are:$wanted" >&2
    exit 0
fi

missing=""
for package in $wanted; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q "ok installed" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
