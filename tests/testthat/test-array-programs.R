# Whole programs, as users write them without a thought of gpubase.
files <- dir(test_path("programs"), full.names = TRUE)
programs <- do.call(c, lapply(files, function(file) source(file, environment())$value))

run_program <- function(program, wrap) {
  set.seed(1)
  inputs <- lapply(formals(program), eval)
  all_to_host(do.call(program, lapply(inputs, wrap)))
}

for (name in names(programs)) {
  test_on_devices(paste("the program", name, "gives plain R's result"), {
    if (device != "cpu") skip_on_cran()
    skip_if_brief(device)
    expect_no_warning(result <- run_program(programs[[name]], gpu_array))
    expect_equal(result, run_program(programs[[name]], identity))
  })
}

many <- 4e4
square <- function(values) matrix(values, sqrt(length(values)))

# These go an element at a time, and so get fewer than `many`.
by_element <- c("queue", "kalman_filter", "alignment")

# Larger data for the programs. Of those that are missing, `epidemic` has three numbers for data,
# and the others hand theirs to aggregate(), chisq.test() or lm().
enlarged <- alist(
  neural_network = list(
    matrix(rnorm(many), 1000), sample(3, 1000, TRUE), matrix(rnorm(many / 200), ncol = 5)
  ),
  recommender = list(matrix(sample(c(NA, 1:5), many, TRUE), 10), matrix(runif(many / 5), ncol = 2)),
  queue = list(rexp(500), rexp(500, 1.3)),
  kalman_filter = list(cumsum(rnorm(300))),
  alignment = list(sample(4, 30, TRUE), sample(4, 20, TRUE), matrix(0, 31, 21)),
  option_price = list(matrix(rnorm(5 * many), 5)),
  portfolio = list(exp(apply(matrix(rnorm(4 * many, 0, 0.01), many), 2, cumsum))),
  page_rank = list(square(rbinom(many, 1, 0.3))),
  search_engine = list(matrix(
    rpois(many, 1), 200, dimnames = list(make.unique(rep(letters, 8))[1:200], NULL)
  )),
  shortest_routes = list(square(sample(2000, many, TRUE))),
  loan = list(c(-1000, rep(120, many))),
  heat_equation = list(square(runif(many))),
  planets = list(matrix(rnorm(600), 200), runif(200)),
  spectrum = list(sin(1:many / 2) + rnorm(many, sd = 0.1)),
  game_of_life = list(square(runif(many) < 0.4)),
  kriging = list(1:200 / 2, sin(1:200 / 2)),
  image_compression = list(volcano[rep(1:87, 8), ] + runif(8 * length(volcano))),
  k_means = list(matrix(rnorm(4 * many), many)),
  principal_components = list(matrix(rnorm(4 * many), many) %*% diag(1:4) + rnorm(many)),
  row_t_tests = list(matrix(rnorm(12 * many), many)),
  poisson_irls = list(cbind(1, rnorm(many), rnorm(many)), rpois(many, 3)),
  mixture_by_em = list(rnorm(many, c(55, 80), 6)),
  bootstrap = list(rexp(many)),
  lasso = list(scale(matrix(rnorm(3 * many), many)), rnorm(many)),
  likelihood_by_optim = list(rgamma(many, 3, 2)),
  kaplan_meier = list(round(rexp(many, 0.1)), runif(many) < 0.7),
  rank_tests = list(rnorm(many), runif(many), runif(many) < 0.5)
)

for (name in names(enlarged)) {
  test_on_devices(
    paste("accelerated,", name, "copies nothing large before its result"),
    devices = "cpu",
    {
      inputs <- eval(enlarged[[name]])
      program <- programs[[name]]
      # optim() tries parameters that give NaN.
      run <- function(f, wrap) {
        withr::with_seed(1, suppressWarnings(all_to_host(do.call(f, lapply(inputs, wrap)))))
      }
      expect_equal(
        run(gpu_accelerate(program), gpu_array), run(program, identity), tolerance = 1e-6
      )
      body(program)[[length(body(program))]] <- FALSE
      profile <- gpu_profile(run(gpu_accelerate(program), gpu_array))
      elements <- if (name %in% by_element) max(lengths(inputs)) else many
      expect_lt(max(0, profile$bytes[profile$kind == "download"]), 4 * elements)
    }
  )
}
