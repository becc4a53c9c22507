"""200 containers of 20 images, each with a program of its own that has 4 MB of names."""

from tests.support.names import shell

IMAGES, REPLICAS = 20, 10


def start_containers(cgroups, folder):
    """Gives, for each group, the function in which it spends a few milliseconds every second."""
    (folder / "names.s").write_text(".text\n" + "".join(
        f".type {name},@function\n{name}: ret\n.size {name},1\n"
        for name in (f"function_{n}_{'in_a_template_' * 8}" for n in range(30000))))
    shell(folder, "cc -c -Wa,--noexecstack names.s")
    functions = {}
    for image in range(IMAGES):
        shell(folder, f"mkdir {image} && cc -g -O1 -static -pthread -DSPINNING=serve_{image} "
                      f"-o {image}/server $P/spin.c names.o")
    for image in range(IMAGES):
        for name in (f"{image}-{replica}" for replica in range(REPLICAS)):
            cgroups.start(name, "unshare", "-m", "sh", "-c", f"""
                cd {folder} && mkdir {name} && mount -t tmpfs none {name} && cd {name} &&
                mkdir upper work root &&
                mount -t overlay none -o lowerdir=../{image},upperdir=upper,workdir=work root &&
                exec chroot root /server 600 seldom""")
            functions[f"{cgroups.root}/{name}"] = f"serve_{image}"
    return functions
