# Philox4x32-10 in R's doubles, from the paper's description.
philox <- function(counter, key) {
  xor <- function(a, b) bitwXor(a %/% 2^16, b %/% 2^16) * 2^16 + bitwXor(a %% 2^16, b %% 2^16)
  multiply <- function(a, b) {
    upper <- a * (b %/% 2^16)
    lower <- a * (b %% 2^16) + upper %% 2^16 * 2^16
    c(high = upper %/% 2^16 + lower %/% 2^32, low = lower %% 2^32)
  }
  for (turn in 1:10) {
    first <- multiply(0xD2511F53, counter[[1]])
    second <- multiply(0xCD9E8D57, counter[[3]])
    counter <- c(
      xor(xor(second[[1]], counter[[2]]), key[[1]]), second[[2]],
      xor(xor(first[[1]], counter[[4]]), key[[2]]), first[[2]]
    )
    key <- (key + c(0x9E3779B9, 0xBB67AE85)) %% 2^32
  }
  counter
}

# The known answers that the generator's authors publish with Random123.
published <- list(
  list(
    counter = rep(0, 4), key = c(0, 0), result = c(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8)
  ),
  list(
    counter = rep(0xffffffff, 4), key = rep(0xffffffff, 2),
    result = c(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd)
  ),
  list(
    counter = c(0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344), key = c(0xa4093822, 0x299f31d0),
    result = c(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1)
  )
)

halves <- function(x) c(x %% 2^32, x %/% 2^32)
unit <- function(high, low) (high * 2^20 + low %/% 2^12 + 0.5) / 2^52

test_that("the reference gives the published answers", {
  for (case in published) expect_identical(philox(case$counter, case$key), case$result)
})

test_kernels("a user's kernel gets the published answers, and gpu_runif()'s numbers", {
  source <- "
    kernel void words(uint4 counter, uint2 key, global uint4* x) { *x = gpu_philox(counter, key); }
    kernel void draws(ulong seed, global double4* x) {
      size_t i = get_global_id(0);
      x[i] = (double4)(gpu_runif(seed, i), gpu_rnorm(seed, i), gpu_runif_float(seed, i),
                       gpu_rnorm_float(seed, i));
    }"
  words <- portable_kernel(source, "words")
  for (case in published) expect_identical(words(case$counter, case$key, numeric(4)), case$result)
  drawn <- portable_kernel(source, "draws")(with_seed(3, sample.int(2^51, 1)), matrix(0, 4, 101))
  seeded <- function(code) with_seed(3, as.vector(code))
  expect_identical(drawn, rbind(
    seeded(gpu_runif(101)), seeded(gpu_rnorm(101)), seeded(gpu_runif(101, type = "float")),
    seeded(gpu_rnorm(101, type = "float"))
  ))
})

test_on_devices("the numbers are the reference's, to the bit for uniforms", {
  key <- halves(with_seed(5, sample.int(2^51, 1)))
  index <- 0:201
  words <- vapply(index, function(i) philox(c(i %/% 2, 0, 0, 0), key)[2 * i %% 2 + 1:2], numeric(2))
  seeded <- function(code) with_seed(5, as.vector(code))
  expect_identical(seeded(gpu_runif(202)), unit(words[1, ], words[2, ]))
  expect_identical(seeded(gpu_runif(201)), unit(words[1, -202], words[2, -202]))
  expect_identical(seeded(gpu_runif(202, type = "float")), (words[1, ] %/% 2^9 + 0.5) / 2^23)
  far <- philox(c(halves(2^39 + 3), 0, 0), key)
  position <- as_type(gpu_array(2^40 + 6), "index")
  expect_identical(
    seeded(apply_op("runif_double", as_type(gpu_array(sample.int(2^51, 1)), "index"), position)),
    unit(far[[1]], far[[2]])
  )

  words <- vapply(index, function(i) philox(c(i %/% 2, 0, 1, 0), key), numeric(4))
  angle <- (unit(words[3, ], words[4, ]) - 0.5) * pi / 2
  normals <- sqrt(-2 * log(unit(words[1, ], words[2, ]))) * (-1)^(words[4, ] %/% 2 %% 2) *
    ifelse((words[4, ] + index) %% 2 == 1, sin(angle), cos(angle))
  expect_relative(seeded(gpu_rnorm(202)), normals, 2e-15)
})

test_on_devices("the numbers have the right distributions", {
  n <- 2e5
  for (type in c("double", "float")) {
    uniforms <- as.vector(gpu_runif(n, -1, 3, type))
    normals <- as.vector(gpu_rnorm(n, 2, 5, type))
    for (p in list(punif(uniforms, -1, 3), pnorm(normals, 2, 5))) {
      expect_gt(suppressWarnings(ks.test(p, "punif"))$p.value, 1e-3)
      # Neighbours are independent, also the two normals of a pair.
      pairs <- table(ceiling(20 * p[c(TRUE, FALSE)]), ceiling(20 * p[c(FALSE, TRUE)]))
      expect_gt(chisq.test(as.vector(pairs))$p.value, 1e-3)
    }
    expect_lt(abs(cor(uniforms, normals)), 4 / sqrt(n))
    in_tails <- sum(abs(gpu_rnorm(1e7, type = type)) > 4)
    expect_gt(binom.test(in_tails, 1e7, 2 * pnorm(-4))$p.value, 1e-3)
  }
})

test_on_devices("draws follow set.seed(), and are values", {
  first <- with_seed(2, list(gpu_rnorm(c(3, 5)), gpu_rnorm(c(3, 5))))
  pending <- with_seed(2, gpu_rnorm(c(3, 5)))
  expect_false(any(first[[1]] == first[[2]]))
  expect_identical(sum(pending - pending), 0)
  expect_identical(as.vector(c(gpu_array(0), pending))[-1], as.vector(first[[1]]))
  expect_identical(as.matrix(pending), as.matrix(first[[1]]))
  expect_identical(dim(pending), c(3L, 5L))
  expect_identical(as.vector(gpu_runif(0, 1:2, 3)), numeric())
})

test_on_devices("a margin of pending draws is that of their values", {
  for (sides in list(c(2, 3), c(7, 5), c(600, 130), c(4, 30001), c(6, 5, 3))) {
    pending <- function() with_seed(6, gpu_rnorm(sides))
    values <- as.array(pending())
    expect_equal(as.vector(rowSums(pending())), rowSums(values))
    expect_equal(as.vector(colMeans(pending() > 0)), as.vector(colMeans(values > 0)))
    expect_identical(as.vector(max.col(pending(), "first")), max.col(values, "first"))
  }
})

test_on_devices("parameters are recycled", {
  seeded <- function(code) with_seed(4, as.vector(code))
  least <- rep_len(1:2, 5)
  expect_identical(seeded(gpu_runif(5, 1:2, 7)), least + (7 - least) * seeded(gpu_runif(5)))
  expect_identical(seeded(gpu_rnorm(4, gpu_array(1:4), 0:1)), 1:4 + 0:1 * seeded(gpu_rnorm(4)))
  expect_identical(element_type(gpu_rnorm(c(2, 2), c(0.1, 0.2), type = "float")), "float")
  expect_identical(dim(gpu_runif(c(2, 1, 3), max = 1:6)), c(2L, 1L, 3L))
  on_cpu <- gpu_array(1, device = "cpu")
  expect_identical(cpp_array_device(gpu_rnorm(2, on_cpu)), "cpu")
})

test_that("bad arguments are input errors", {
  expect_input_error(gpu_runif(), "`dim` is missing")
  for (bad in list(-1, 1.5, NA, Inf, "1", numeric(), c(2^31, 1), rep(2^30, 2), gpu_array(-1))) {
    expect_input_error(gpu_runif(bad), "`dim` must be")
  }
  for (bad in list(NA, Inf, numeric(), "1", gpu_array(NaN))) {
    expect_input_error(gpu_runif(1, bad), "`min` must be")
    expect_input_error(gpu_rnorm(1, sd = bad), "`sd` must be")
  }
  expect_input_error(gpu_runif(2, c(0, 2), 1), "`min` must not be above `max`")
  expect_input_error(gpu_rnorm(1, sd = -1), "`sd` must not be negative")
  expect_input_error(gpu_runif(1, 0, 1e39, "float"), "too large for the type")
  expect_input_error(gpu_rnorm(1, type = "integer"), "`type`")
})

test_on_devices("the ball never stores its points", {
  gpu_memory(empty = TRUE)
  before <- gpu_memory()[["peak"]]
  share <- mean(rowSums(gpu_runif(c(1e5, 64))^2) < 64 / 3)
  expect_within(share, 0.5, 0.02)
  expect_lt(gpu_memory()[["peak"]] - before, 8e5 * 64 / 4)
})

test_on_devices("the help page's ball has the exact volume, within its error", {
  example <- run_example("ball")
  table <- example$volumes(example$by_expression)
  expect_equal(table$exact[1:3], c(2, pi, 4 / 3 * pi))
  expect_within(table$estimate[2:5], table$exact[2:5], 4 * table$error[2:5])
  expect_identical(table$estimate[c(1, 7, 8)], c(2, 0, 0))
  if (device != "cpu") expect_equal(example$by_kernel, example$by_expression)
})
