# The data and the models that glm.R and fixest.R share.
glm_families <- list(logit = binomial(), poisson = poisson(), gamma = Gamma("log"))

glm_formula <- function(response) {
  reformulate(c(paste0("x", 1:10), "region", "sex", "sex:x1"), response, env = globalenv())
}

glm_data <- function(rows) {
  set.seed(1)
  data <- data.frame(setNames(replicate(10, rnorm(rows), FALSE), paste0("x", 1:10)))
  data$region <- factor(sample(30, rows, TRUE))
  data$sex <- sample(c("f", "m"), rows, TRUE)
  data$firm <- sample(20000, rows, TRUE)
  eta <- Reduce(`+`, Map(`*`, data[1:10], seq(-0.3, 0.3, length.out = 10))) +
    rnorm(30, sd = 0.3)[data$region] + (data$sex == "m") * (0.2 + 0.1 * data$x1)
  data$logit <- rbinom(rows, 1, plogis(eta))
  data$poisson <- rpois(rows, exp(eta))
  data$gamma <- rgamma(rows, 2, 2 / exp(eta))
  data
}

list(families = glm_families, formula = glm_formula, data = glm_data)
