# Both samplers on the CPU beside rstan, on the same cores.
# usage: Rscript stan.R FOLDER ROWS
folder <- commandArgs(TRUE)[[1]]
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "posterior-job.R"))
data <- make_job(as.double(commandArgs(TRUE)[[2]]))

code <- readLines(file.path(here, "peers", "logit.stan"))
if (rstan::stan_version() < "2.26") code <- sub("array[n] int y", "int y[n]", code, fixed = TRUE)
# Debian's BH package leaves the headers to the system.
boost <- if (!nzchar(system.file("include", package = "BH"))) "/usr/include"
model <- rstan::stan_model(model_code = paste(code, collapse = "\n"), boost_lib = boost)
seconds <- system.time(fit <- rstan::sampling(
  model, list(n = nrow(data), k = 20, X = as.matrix(data[-1]), y = data$y),
  seed = 1, refresh = 0, cores = min(4, parallel::detectCores())
))[["elapsed"]]

stan <- list(seconds = seconds, draws = as.array(fit, pars = c("alpha", "beta")))
runs <- list(
  rstan = stan, "nuts cpu" = sample_job(data, "cpu"), "bayes cpu" = sample_job(data, "cpu", "bayes")
)
maximum <- gpubase::gpu_logit_fit(y ~ ., data, device = "cpu")
table <- do.call(rbind, Map(score, names(runs), runs, list(maximum)))
write.csv(table, file.path(folder, "stan.csv"), row.names = FALSE)
print(table, row.names = FALSE)
