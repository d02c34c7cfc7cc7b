# shellcheck shell=bash
# The bundle of packaging/bootstrap: the installed tree, with what its tests and benchmark need on a
# GPU host that has no development packages. tests/run becomes its one command.

bundle_limit_mib=55
bundle_marker=.griddle-bundle

# The host's own: they must match its kernel, its driver or each other.
host_libraries='^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|systemd|cuda|cufft))\.so'

# The bundle replaces its folder, which must therefore hold nothing else.
bundle_check_destination() {
	if [[ -e $1 && ! -e $1/$bundle_marker && -n $(ls -A "$1") ]]; then
		die "$1 is neither empty nor an earlier bundle"
	fi
}

# Prints the programs and shared libraries under a folder.
elf_files() {
	local file
	find "$1" -type f ! -name '*.a' | while read -r file; do
		if cmp -s -n 4 "$file" <(printf '\177ELF'); then
			echo "$file"
		fi
	done
}

copy_licence() {
	local bundle=$1 library=$2 package licence
	if package=$(dpkg-query --search "$(realpath "$library")" 2>/dev/null); then
		package=${package%%:*}
		licence=/usr/share/doc/$package/copyright
		# Minimal systems leave /usr/share/doc out.
		if [[ -f $licence ]]; then
			install -D -m 644 "$licence" "$bundle/licences/$package"
		fi
	fi
}

copy_needed_libraries() {
	local bundle=$1 file=$2 name library
	for name in $(patchelf --print-needed "$file"); do
		if [[ $name =~ $host_libraries || -e $bundle/lib/$name ]]; then
			continue
		fi
		library=$(ldd "$file" | awk -v name="$name" '$1 == name { print $3 }')
		[[ -f $library ]] || die "cannot find $name, which $file needs"
		cp --dereference "$library" "$bundle/lib/$name"
		copy_licence "$bundle" "$library"
		copy_needed_libraries "$bundle" "$library"
	done
}

# The CLI loads some libraries only when it meets their formats, so no program lists them as needed.
copy_loaded_library() {
	local bundle=$1 name=$2 library
	library=$(cc -print-file-name="$name")
	[[ -f $library ]] || die "cannot find $name, which the CLI loads"
	cp --dereference "$library" "$bundle/lib/$name"
	copy_licence "$bundle" "$library"
}

# The system's libarchive needs libxml2, and with it over 30 MiB of ICU, for a format that the CLI
# never reads. This links one that has only the functions which the CLI loads.
link_small_libarchive() {
	local bundle=$1 whole functions libraries
	whole=$(cc -print-file-name=libarchive.so.13)
	mapfile -t functions < <(grep -oP 'X\(\Karchive_\w+' "$checkout/client/cli/format/libarchive.h")
	mapfile -t libraries < <(patchelf --print-needed "$whole" | grep -v '^libxml2')
	cc -shared -o "$bundle/lib/libarchive.so.13" -Wl,-soname,libarchive.so.13 \
		-Wl,--gc-sections,--no-undefined,--as-needed "${functions[@]/#/-Wl,--require-defined=}" \
		-Wl,--version-script=<(echo "{ global: ${functions[*]/%/;} local: *; };") \
		-l:libarchive.a "${libraries[@]/#/-l:}"
	copy_licence "$bundle" "$whole"
}

# A run path serves only the file that has it, so each file gets its own.
set_run_path() {
	local bundle=$1 file=$2 run_path
	run_path=\$ORIGIN/$(realpath --relative-to="$(dirname "$file")" "$bundle/lib")
	if [[ $(patchelf --print-needed "$file") == *libcufft* ]]; then
		run_path+=:$cuda_home/lib64
	fi
	patchelf --set-rpath "$run_path" "$file"
}

make_relocatable() {
	local bundle=$1 file
	elf_files "$bundle" | while read -r file; do
		strip --strip-debug "$file"
		copy_needed_libraries "$bundle" "$file"
	done
	elf_files "$bundle" | while read -r file; do
		set_run_path "$bundle" "$file"
	done
}

copy_tests() {
	local bundle=$1 data=${GRIDDLE_SHARED_DATA:-$checkout/../shared/data}
	tar -C "$checkout" --exclude=__pycache__ --exclude=.pytest_cache --exclude=.hypothesis \
		-c tests client/examples client/python docs systemd/griddled.conf README.md CHANGELOG.md \
		LICENSE |
		tar -C "$bundle" -x
	mv "$bundle/tests/run" "$bundle/run"

	mkdir "$bundle/python"
	cp -r "$venv"/lib/python3*/site-packages/aio_msgpack_rpc* "$bundle/python"

	if [[ -d $data ]]; then
		cp -r --dereference --no-preserve=mode "$data" "$bundle/data"
	else
		say "There is no $data, so the bundle has no public data for its tests."
	fi
}

bundle_make() {
	local bundle=$1 library size_mib
	rm -rf "$bundle"
	mkdir -p "$bundle"
	touch "$bundle/$bundle_marker"
	cp -a "$tree/." "$bundle"
	for library in libsndfile.so.1 libjansson.so.4 libz.so.1; do
		copy_loaded_library "$bundle" "$library"
	done
	link_small_libarchive "$bundle"
	make_relocatable "$bundle"
	copy_tests "$bundle"

	size_mib=$(du -sm --apparent-size "$bundle" | cut -f1)
	((size_mib < bundle_limit_mib)) ||
		die "$bundle takes $size_mib MiB, and should stay under $bundle_limit_mib"
	[[ -e $bundle/lib/griddle/cuda.so ]] || say "This bundle has no CUDA backend."
	say "Made $bundle ($size_mib MiB). Copy it to a GPU host and start its ./run there."
}
