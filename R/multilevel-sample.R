# Sampling with group terms. The density and its layout are in src/models/groups/centring.h.

# So many of the levels' effects all get a dense metric.
most_dense_effects <- 64

effect_count <- function(group) {
  length(group$levels) * length(group$columns)
}

group_widths <- function(groups) {
  lengths(lapply(groups, `[[`, "columns"))
}

covariance_count <- function(group) {
  choose(length(group$columns) + 1, 2)
}

# Rows of i > j, in the core's order.
column_pairs <- function(count) {
  base::which(upper.tri(diag(count)), arr.ind = TRUE)[, 2:1, drop = FALSE]
}

group_names <- function(groups, keeps_levels) {
  each <- lapply(groups, function(group) {
    columns <- sub("^\\(Intercept\\)$", "Intercept", group$columns)
    pairs <- column_pairs(length(columns))
    list(
      c(
        sprintf("sd_%s__%s", group$name, columns),
        sprintf("cor_%s__%s__%s", group$name, columns[pairs[, 2]], columns[pairs[, 1]])
      ),
      if (keeps_levels) {
        sprintf("r_%s[%s,%s]", group$name, rep(group$levels, each = length(columns)), columns)
      }
    )
  })
  c(unlist(lapply(each, `[[`, 1)), unlist(lapply(each, `[[`, 2)))
}

# A prior on each deviation, with its `name`. The default allows for the size of its column.
resolve_sd_priors <- function(groups, given, unit) {
  names <- grep("^sd_", group_names(groups, FALSE), value = TRUE)
  sizes <- unlist(lapply(groups, function(group) sqrt(colMeans(group$z^2))))
  units <- unit / ifelse(sizes > 0, sizes, 1)
  prior <- list(location = 0 * units, scale = 2.5 * units, df = rep(3, length(units)))
  covered <- which(covered_by(given, "prior_sd", names, "deviations"))
  prior <- with_given_prior(prior, given, "prior_sd", covered, names)
  if (any(is.infinite(prior$scale))) stop_input("`prior_sd` must have a finite scale.")
  c(prior, list(name = names, unit = units, has_correlations = any(group_widths(groups) > 1)))
}

upload_level_design <- function(groups, rows, device) {
  entries <- lapply(groups, function(group) {
    width <- length(group$columns)
    effect <- (group$codes - 1L) * width + rep(seq_len(width), each = rows)
    order <- order(effect, method = "radix")
    order <- order[group$z[order] != 0]
    list(
      counts = tabulate(effect[order], effect_count(group)), rows = (order - 1L) %% rows,
      values = group$z[order]
    )
  })
  all_of <- function(name) unlist(lapply(entries, `[[`, name))
  cpp_level_design(
    rows, c(0L, cumsum(all_of("counts"))), as.integer(all_of("rows")), all_of("values"), device
  )
}

# While they are made, the draws are held about three times.
check_room_for_draws <- function(count, variables, groups, rows) {
  if (rows * sum(group_widths(groups)) >= 2^31) {
    stop_input("The rows times the group terms' columns must be fewer than 2^31.")
  }
  bytes <- 8 * as.double(count) * variables
  if (3 * bytes > cpp_memory("cpu", FALSE)[["limit"]]) {
    stop_gpubase(
      "memory", "The draws would take ", signif(bytes / 1e9, 2), " GB, and more while they are ",
      "made. Keep fewer `draws` and raise `thin`, or give `keep_levels = FALSE`."
    )
  }
}

sample_multilevel <- function(target, data, settings) {
  normal <- posterior_mode(target, data, settings$start, 1e-4)
  if (!normal$is_mode) normal <- rough_start(normal$centre, data, settings$start)
  distant <- which(abs(prior_shares(target$prior, normal)$gap) > 3 * target$prior$scale)
  sample <- function(rows) {
    run <- sample_levels(replace(target, "handle", list(rows$handle)), rows, normal, settings)
    c(run, list(distant = distant))
  }
  compact <- compact_model(data)
  if (is.null(compact)) {
    return(sample(data))
  }
  release_model(data)
  with_data(compact, data$device, sample, fit_demands(settings, TRUE))
}

sample_levels <- function(target, data, normal, settings) {
  sampling <- settings$sampling
  design <- upload_level_design(data$model$groups, data$rows, device_for_doubles(data$device))
  on.exit(cpp_level_design_release(design))
  start <- multilevel_start(target, data, design, normal)
  start$target$groups$keeps_levels <- sampling$keep_levels
  progress <- progress_bar(iteration_count(sampling), environment())
  sample <- function(target) {
    run <- cpp_sample_nuts(target, start$normal, sampling, progress)
    anchor <- target$groups$anchor
    used_floats <- !is.null(anchor) && cpp_level_anchor_did_most(anchor)
    c(run, precision = if (used_floats) "mixed" else "double")
  }
  # Small levels move far from any anchor, and then the CPU's floats are no faster.
  is_mixed <- cpp_wants_anchor(data$handle) &&
    (data$device != "cpu" || settings$precision == "mixed")
  run <- if (is_mixed) with_level_anchor(start, data, settings, sample) else sample(start$target)
  c(run, algorithm = "nuts", reason = if (settings$method == "bayes") "the model has group terms")
}

# Calls use(target) with a target in mixed precision. Its rows take the place of `data`, and have
# the anchor's effects in their offset.
with_level_anchor <- function(start, data, settings, use) {
  state <- start$state
  model <- data$model
  model$offset <- level_shares(model$groups, state$effects) + (model$offset %||% 0)
  release_model(data)
  with_data(model, data$device, demands = fit_demands(settings, TRUE), function(shifted) {
    target <- replace(start$target, "handle", list(shifted$handle))
    power <- if (is.null(target$auxiliary)) 0 else target$auxiliary$power
    anchor <- cpp_level_anchor(
      shifted$handle, target$groups$design, data$device, anchor_point(state$own, target),
      unlist(state$effects), exp(-power * target$groups$frozen$auxiliary),
      settings$sampling$chains
    )
    on.exit(cpp_level_anchor_release(anchor))
    target$groups$anchor <- anchor
    use(target)
  })
}
