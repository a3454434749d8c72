library(gpubase)
print(gpu_sitrep())

compare <- function(name, ours, theirs) {
  difference <- max(abs(ours - theirs)) / max(abs(theirs))
  cat(sprintf("%-14s %16.8f   off base R by %.0e\n", name, ours[[1]], difference))
  stopifnot(difference < 1e-8)
}

cat("\nOn ", gpu_device(), ":\n", sep = "")
set.seed(1)
x <- runif(1e7)
y <- rnorm(1e7, mean = 1e6)
a <- matrix(rnorm(1e6), 1000)
compare("gpu_sum", gpu_sum(x), sum(x))
compare("gpu_pvar", gpu_pvar(x, y), (var(x) + var(y)) / 2)
compare("gpu_gemm", gpu_gemm(a, a), a %*% a)

# Infertility after spontaneous and induced abortion, from R's datasets package.
model <- case ~ spontaneous + induced + age + parity
fit <- gpu_logit_fit(model, data = infert)
compare("gpu_logit_fit", coef(fit), coef(glm(model, binomial, infert, epsilon = 1e-12)))
print(summary(fit))
print(gpu_logit_fit(model, data = infert, method = "bayes", seed = 1))
