# A fit whose rows stay on a cluster's workers; their side is in R/models-shards-worker-fit.R.

# A recipe has the `shards`, and the name and `arguments` of the function that makes the model.
fit_shards <- function(recipe, likelihood, settings, call) {
  if (settings$method == "nuts") {
    stop_input(
      "NUTS reads the data thousands of times, so it takes no shards. Use `method = \"bayes\"`, ",
      "or join the data on one machine."
    )
  }
  recipe["device"] <- list(settings$device)
  with_shard_model(recipe, likelihood, function(model) fit_model(model, settings, call))
}

# Calls use(model). The workers drop what they made for it, whatever happens.
with_shard_model <- function(recipe, likelihood, use) {
  shards <- recipe$shards
  store <- store_of(shards)
  check_open(store)
  on.exit(exchange(store, "release_models", list(store$id)))
  model <- do.call(recipe$make, c(recipe$arguments, list(likelihood)), quote = TRUE)
  model$place <- function(step = NULL) {
    ask_workers(shards, "place_models", store$id, recipe$device, step)
  }
  placed <- model$place()
  model$devices <- unique(unlist(lapply(placed, `[[`, "devices")))
  model$rows <- as_count(sum(vapply(placed, `[[`, 0, "rows")))
  model$ask <- function(query) ask_workers(shards, "answer_query", store$id, query)
  model$each <- function(task, ...) ask_in_order(shards, "run_on_models", store$id, task, list(...))
  model$kept$shards <- store$labels
  use(c(model, list(recipe = recipe, likelihood = likelihood)))
}

# An answer for each part, in the order in which `rbind()` would meet them.
ask_in_order <- function(shards, ...) {
  answers <- do.call(c, ask_workers(shards, ...))
  as.list(answers)[order(match(names(answers), store_of(shards)$labels))]
}

# `field` of each part's answer, which must be the same for all.
agreed <- function(answers, field, what) {
  if (length(answers) == 0) {
    stop_input("There are no rows to fit: check `data`, `subset` and missing values.")
  }
  values <- lapply(answers, `[[`, field)
  other <- Position(function(value) !identical(value, values[[1]]), values)
  if (!is.na(other)) {
    first <- values[[1]]
    differing <- if (is.character(first) && length(first) == length(values[[other]])) {
      paste0(": see ", name_list((names(first) %||% first)[first != values[[other]]]))
    }
    stop_input(
      "The parts `", names(values)[[1]], "` and `", names(values)[[other]], "` differ in ", what,
      differing, "."
    )
  }
  values[[1]]
}

# For each name in that field of the answers, all its values in the order that they are met.
united <- function(answers, field) {
  values <- do.call(c, unname(lapply(answers, `[[`, field)))
  sapply(unique(names(values)), simplify = FALSE, function(name) {
    unique(unlist(values[names(values) == name], use.names = FALSE))
  })
}

model_without_rows <- function(parts) {
  first_given <- function(field) Find(Negate(is.null), lapply(parts, `[[`, field))
  list(
    x = agreed(parts, "x", "their predictors"), weights = first_given("weights"),
    offset = first_given("offset"), trials = first_given("trials")
  )
}

shard_matrix_model <- function(x, y, intercept, weights, offset, likelihood) {
  check_flag(intercept, "intercept")
  inputs <- list(x = x, y = y, weights = weights, offset = offset)
  layout <- function(shards) mget(c("nodes", "labels"), store_of(shards))
  references <- Map(inputs, names(inputs), f = function(input, name) {
    if (is.null(input) && name != "y") {
      return(NULL)
    }
    if (!is_shards(input) || !identical(layout(input), layout(x))) {
      stop_must_be(name, "shards with the cluster and the parts of `x`", input)
    }
    reference_to(input)
  })
  classes <- united(ask_in_order(y, "response_levels", references$y), "levels")$y
  model <- model_without_rows(
    ask_in_order(x, "make_matrix_models", references, intercept, classes, likelihood)
  )
  c(model, list(
    add_intercept = intercept, has_intercept = intercept, inputs = model[c("x", "offset")]
  ))
}

shard_formula_model <- function(formula, shards, action, contrasts, call, likelihood) {
  reference <- reference_to(shards)
  extras <- as.list(call)[intersect(c("subset", "weights", "offset"), names(call))]
  wanted <- unique(unlist(lapply(c(formula, extras), all.vars)))
  columns <- ask_in_order(shards, "describe_columns", reference, wanted)
  kinds <- united(columns, "kinds")
  joined <- list(levels = united(columns, "levels"), types = joined_types(kinds))
  names <- Reduce(intersect, lapply(columns, `[[`, "names"))
  sorted <- lapply(columns, function(part) list(names = if ("." %in% wanted) sort(part$names)))
  agreed(sorted, "names", "their columns")
  no_rows <- list2DF(sapply(names, function(name) logical(), simplify = FALSE))
  terms <- as_input_error(terms(formula, data = no_rows), "`formula`")
  context <- list(
    columns = names, envir = environment(formula),
    times = names(Filter(function(kind) any(startsWith(kind %||% "", "POSIX")), kinds)),
    distinct = function(expr) {
      do.call(c, unname(ask_in_order(shards, "distinct_values", reference, joined, expr)))
    }
  )
  variables <- lapply(as.list(attr(terms, "variables"))[-1], row_wise_term, context)
  attr(terms, "predvars") <- as.call(c(quote(list), variables))
  extras <- lapply(Filter(Negate(is.null), extras), row_wise_term, context)

  portable <- structure(terms, .Environment = asNamespace("stats"))
  frames <- ask_in_order(shards, "make_frames", reference, joined, portable, extras, action)
  terms <- structure(terms, dataClasses = agreed(frames, "classes", "the type of a variable"))
  parts <- ask_in_order(
    shards, "make_formula_models", reference$id, used_levels(frames), contrasts,
    getOption("contrasts"), likelihood
  )
  c(model_without_rows(parts), list(
    add_intercept = FALSE, has_intercept = attr(terms, "intercept") > 0,
    kept = list(
      terms = terms, formula = formula(terms), xlevels = parts[[1]]$xlevels,
      contrasts = agreed(parts, "contrasts", "their contrasts")
    )
  ))
}

# The widest type of each column that has several. Other differences have no safe meaning.
joined_types <- function(kinds) {
  mixed <- kinds[lengths(kinds) > 1]
  Map(mixed, names(mixed), f = function(kind, name) {
    widths <- match(kind, c("logical", "integer", "double"))
    if (anyNA(widths)) {
      stop_input("The column `", name, "` is not of one kind in all parts: ", toString(kind), ".")
    }
    kind[[which.max(widths)]]
  })
}

# A factor keeps those of its levels that some part uses, and text is sorted as by factor().
used_levels <- function(frames) {
  declared <- united(frames, "levels")
  used <- united(frames, "used")
  classes <- frames[[1]]$classes
  is_text_response <- names(used) == names(classes)[[1]] & classes[[1]] == "character"
  kept <- function(all, met) if (is.null(all)) sort(met) else all[all %in% met]
  levels <- Map(kept, declared, used)
  # A response with one class keeps its place among the levels, as in model_frame().
  is_lone <- names(used) == names(classes)[[1]] & lengths(levels) == 1
  replace(levels, is_lone, declared[is_lone])[!is_text_response]
}
