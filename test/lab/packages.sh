# shellcheck shell=bash
# Ways to install programs on Debian. Each skips what is already there.

apt_get() {
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
	[[ ${apt_updated:-} ]] || "${apt[@]}" update
	apt_updated=1
	"${apt[@]}" "$@"
}

# apt_install PACKAGE... installs those that are missing.
apt_install() {
	local package missing=()
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]} == 0)) || apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# apt_unpack DIR PACKAGE... unpacks daemons rather than install them, so that no system service starts.
apt_unpack() {
	local target=$1 deb
	[[ ! -d $target ]] || return 0
	rm -rf "$target.part" && mkdir -p "$target.part"
	pushd "$target.part" >/dev/null || return
	apt_get -o APT::Sandbox::User=root download "${@:2}"
	for deb in *.deb; do dpkg -x "$deb" . && rm "$deb"; done
	popd >/dev/null || return
	mv "$target.part" "$target"
}

# conda_create DIR NAME=VERSION... makes an environment of conda-forge's packages.
conda_create() {
	local target=$1 spec
	for spec in "${@:2}"; do
		compgen -G "$target/conda-meta/${spec/=/-}-*.json" >/dev/null && continue
		rm -rf "$target"
		micromamba create -qy -p "$target" -c conda-forge "${@:2}"
		return
	done
}
