# The parameter that a distribution has beside its mean, when a posterior is sampled. The core's
# part is in src/models/family_traits.h.

# NULL if there is none to sample.
auxiliary_of <- function(likelihood) {
  auxiliary <- distribution_of(likelihood)$auxiliary
  if (!isTRUE(auxiliary$is_shared) || estimates_theta(likelihood)) auxiliary
}

check_samplable <- function(likelihood) {
  name <- likelihood$family$family
  if (startsWith(name, "quasi")) {
    stop_input(
      "The family `", name, "` has no likelihood, and so no posterior. For counts that vary more ",
      "than a Poisson model's, use `gpu_negbin()`."
    )
  }
  if (is.null(distribution_of(likelihood)$random)) {
    stop_input(
      "gpubase does not know the likelihood of this `", name, "` family, so it cannot sample a ",
      "posterior. Use `method = \"mle\"`, or one of the families in `?gpu_glm`."
    )
  }
}

# What the default priors and the auxiliary parameter need to know of the response.
response_totals <- function(data) {
  if (distribution_of(data$model$likelihood)$is_proportion) {
    return(list())
  }
  blocks <- do.call(c, unname(each_part(data$model, "block_totals", estimate_at(data, NULL))))
  all_of <- function(name) as.double(unlist(lapply(blocks, `[[`, name)))
  mean <- sum(all_of("rows") * all_of("mean")) / data$weighted_rows
  squares <- sum(all_of("squares") + all_of("rows") * (all_of("mean") - mean)^2)
  if (sum(all_of("fractions")) > 0) warn_gpubase("input", "Some counts are not whole numbers.")
  c(
    list(
      mean = mean, sd = if (squares > 0) sqrt(squares / (data$weighted_rows - 1)) else 1,
      weight = data$weight, log_response = sum(all_of("log_response"))
    ),
    weights_of_counts(all_of("counts"), all_of("count_weights"))
  )
}

# The means and standard deviations of the columns, in the rows that have weight.
column_moments <- function(data, needs_deviations) {
  if (data$weighted_rows == data$rows) {
    return(
      list(means = data$means, deviations = if (needs_deviations) cpp_model_deviations(data$handle))
    )
  }
  estimate <- estimate_at(data, NULL)
  total <- function(centre) Reduce(`+`, each_part(data$model, "column_sums", estimate, centre))
  means <- total(NULL) / data$weighted_rows
  deviations <- sqrt(pmax(total(means), 0) / max(data$weighted_rows - 1, 1))
  list(means = means, deviations = deviations * (deviations > 1e-12 * abs(means)))
}

# Of the columns, or else of their squared distances from `centre`.
column_sums <- function(model, estimate, centre) {
  Reduce(`+`, each_block(model, estimate, function(block) {
    is_used <- has_weight(block)
    if (is.null(block$host_x)) {
      x <- if (is.null(centre)) block$x else sweep(block$x, 2, centre)^2
      return(from_device(colSums(x * is_used)))
    }
    x <- block$host_x[from_device(is_used) > 0, , drop = FALSE]
    unname(if (is.null(centre)) Matrix::colSums(x) else Matrix::colSums(x^2) - nrow(x) * centre^2)
  }))
}

has_weight <- function(block) {
  as_type(if (is.null(block$weights)) block$y == block$y else block$weights > 0, "double")
}

weights_of_counts <- function(counts, weights) {
  list(counts = unique(counts), count_weights = c(rowsum(weights, counts, reorder = FALSE)))
}

block_totals <- function(model, estimate) {
  distribution <- distribution_of(estimate$likelihood)
  each_block(model, estimate, function(block) {
    y <- block$y
    is_used <- has_weight(block)
    is_shifted <- link_of(estimate$likelihood) == "identity" && distribution$is_location
    rest <- if (is_shifted) y - (block$offset %||% 0) else y
    count <- sum(is_used)
    centre <- sum(rest * is_used) / max(count, 1)
    totals <- list(rows = count, mean = centre, squares = sum(((rest - centre) * is_used)^2))
    if (distribution$is_count) totals$fractions <- sum(abs(y - round(y)) * is_used > 1e-7)
    has_totals <- !is.null(auxiliary_of(estimate$likelihood)) && !is.null(distribution$totals)
    c(totals, if (has_totals) distribution$totals(block))
  })
}

# Responses for means that have a row for each draw of the `auxiliary` parameter.
random_responses <- function(likelihood, means, auxiliary, trials) {
  random <- distribution_of(likelihood)$random
  array(random(means, auxiliary %||% likelihood$codes$theta, trials), dim(means))
}
