# %% [markdown]
# # Check a result of another paper
#
# Your proofs need not live in this package. Here one file, `proof_vincent.py`, proves the main identity of Pascal
# Vincent's "A Connection Between Score Matching and Denoising Autoencoders" (Neural Computation 23(7), 2011), and the
# command line checks it. If the proof language is new to you, start with
# [Write and check your own proof](own_proof.ipynb).
#
# Draw $x$ from the data $p$, and a noisy copy $y \in \mathbb{R}^d$ from $k(y \mid x)$. The paper writes $\tilde x$ for
# $y$. The noised data have the density $q(y) = \int k(y \mid x)\, p(x) \,dx$, and we want a model $\psi_\theta$ of
# their score. That score is unknown, but the score of the noise serves as well:
#
# $$
# \mathbb{E}_{q}\left[\tfrac12 \|\psi_\theta(y) - \nabla_y \log q(y)\|^2\right]
# = \mathbb{E}_{k\,p}\left[\tfrac12 \|\psi_\theta(y) - \nabla_y \log k(y \mid x)\|^2\right] + C ,
# $$
#
# where $C$ is free of $\theta$.
#
# ## The file
#
# We copy it to an empty folder, which stands for your project, and read it in four parts.

# %%
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from IPython.display import Markdown

source = (files("mkc_symbolic.report.tutorials.examples") / "proof_vincent.py").read_text(encoding="utf-8")
project = TemporaryDirectory()
Path(project.name, "proof_vincent.py").write_text(source, encoding="utf-8")

head, setting, any_noise, gaussian_noise, claims = re.split(r"(?m)^(?=# )", source)


def listing(code):
    return Markdown(f"```python\n{code.strip()}\n```")


listing(head + setting)

# %% [markdown]
# `Vectors(d, i)` is the notation of $\mathbb{R}^d$, for any $d$. It writes a vector by its entry $i$, so vectors add
# and scale as other terms do. The hypotheses are that $q$ may be differentiated under its integral, and that three
# means are finite. The data may have zeros.
#
# ## Any noise
#
# `same_argmin` states that two objectives differ by a constant, and refuses a constant that holds $\theta$. Only the
# cross terms of the two squares need an argument. The data may lie on any space $X$, so a finite training set is
# covered too.

# %%
listing(any_noise)

# %% [markdown]
# ## Gaussian noise
#
# `s.use` puts the Gaussian into the lemma. It must prove each hypothesis on $k$, so we first show that the mass is 1.
# The target becomes $(x - y)/\sigma^2$: the model learns to point from the noisy copy back to the data.

# %%
listing(gaussian_noise)

# %% [markdown]
# ## The claims
#
# A `Section` collects the claims. Each has an exact instance, which shows that its hypotheses can be met together.

# %%
listing(claims)

# %% [markdown]
# ## Check it
#
# `--from` points the command line at the file. We leave out the time that it reports.


# %%
def mkc(arguments):
    command = [sys.executable, "-X", "utf8", "-m", "mkc_symbolic", *arguments.split()]
    done = subprocess.run(command, cwd=project.name, capture_output=True, encoding="utf-8", check=True)
    print(re.sub(r" in [\d.]+ s", "", done.stdout), end="")


mkc("verify --from proof_vincent.py --certificates certificates")

# %% [markdown]
# A verdict is about the statement that was typed. `show` prints it with its hypotheses and its proof, so that you can
# compare it with the paper.

# %%
mkc("show vincent.any_noise --from proof_vincent.py")

# %% [markdown]
# A certificate is the whole proof as data. A referee can put it to the second checker without running your file.

# %%
mkc("recheck certificates")
project.cleanup()

# %% [markdown]
# In that folder, `pytest` collects each `proof_*.py` and makes a test of each claim, with no set-up.
# `mkc notebooks --from proof_vincent.py` writes a notebook like those of the paper.
