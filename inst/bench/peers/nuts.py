"""NumPyro on the Bayesian logistic regression that posterior.R writes into a folder.

usage: nuts.py FOLDER

Prints each run's name, chains and seconds as CSV. Its draws go into the folder, for posterior.R to score.
"""

import pathlib
import sys
import time

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(x: jax.Array, y: jax.Array) -> None:
    beta = numpyro.sample("beta", dist.Normal().expand([x.shape[1] + 1]))
    numpyro.sample("y", dist.Bernoulli(logits=x @ beta[1:] + beta[0]), obs=y)


def main(folder: pathlib.Path) -> None:
    numpyro.enable_x64()
    y = np.fromfile(folder / "y", np.int32)
    x = np.fromfile(folder / "x").reshape(-1, len(y)).T
    data = jax.numpy.asarray(np.ascontiguousarray(x)), jax.numpy.asarray(y)
    print("run,chains,seconds")
    for metric, chains in (("diagonal", 4), ("dense", 4), ("dense", 64)):
        mcmc = MCMC(NUTS(model, dense_mass=metric == "dense"), num_warmup=1000, num_samples=1000,
                    num_chains=chains, chain_method="vectorized", progress_bar=False, jit_model_args=True)
        for call in ("first", "second"):
            start = time.perf_counter()
            mcmc.run(jax.random.PRNGKey(1), *data)
            draws = np.asarray(mcmc.get_samples(group_by_chain=True)["beta"])
            run = f"numpyro {metric} {call} call"
            print(f"{run},{chains},{time.perf_counter() - start:.3f}")
            # In R's order: draws by chains by coefficients.
            draws.transpose(2, 0, 1).tofile(folder / f"{run} {chains}")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
