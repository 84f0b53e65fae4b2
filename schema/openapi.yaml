openapi: 3.1.0
info:
  title: cosmod
  version: 0.2.0
  description: |
    Catalogues, sum-product network models of them, and samples of the density field behind them.

    - A JSON body needs no content type, and an empty one is `{}`. A field that is null counts as
      absent, and a single item as a list of one. An integer may be written `1e6`.
    - An unknown field, parameter or column is rejected, with the nearest valid name.
    - A name refers to the caller's resource, and `owner:name` to another user's. A resource that
      the caller cannot read is a 404.
    - Missing values are null. Integers above 2^53 are strings.
    - A response with warnings has the headers `Cosmod-Warnings` and `Cosmod-Warning` (see the
      response Table). If it is a JSON object, it also has the member `warnings`.
    - Values are in the catalogue's own units, and lengths in comoving Mpc/h.
    - The same `seed` gives the same result on one installation, on any number of threads.
    - In a query, `+` is a space and a list is separated by commas.
    - `x-access` is the required access: `public`, none; `read`, any token; `write`, a read-write
      token, of the owner if the path names a resource; `admin_read` and `admin`, the same for an
      administrator; `task`, the token of a task of a Slurm job.
servers: [{url: /}]
security: [{token: []}]
tags:
  - {name: catalogues}
  - {name: models}
  - {name: chains}
  - {name: jobs}
  - {name: uploads, description: "Files that are sent in parts, and then used as the body of a request."}
  - {name: accounts}
  - {name: server}
  - {name: tasks, description: Internal routes for tasks on Slurm nodes. They may change in any release.}

paths:
  # ---- Catalogues ----
  /v1/catalogues:
    get:
      tags: [catalogues]
      operationId: listCatalogues
      summary: List the catalogues that the caller may read
      x-access: read
      parameters: [$ref: "#/components/parameters/offset", $ref: "#/components/parameters/limit"]
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties:
                  results: {type: array, items: {$ref: "#/components/schemas/CatalogueSummary"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/catalogues/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      tags: [catalogues]
      operationId: uploadCatalogue
      summary: Store a file as a catalogue
      x-access: write
      parameters:
        - $ref: "#/components/parameters/replace"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/skip"
        - $ref: "#/components/parameters/quoted"
        - $ref: "#/components/parameters/missing"
      requestBody: {$ref: "#/components/requestBodies/Table"}
      responses:
        "201": {$ref: "#/components/responses/Catalogue"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [catalogues]
      operationId: showCatalogue
      summary: Describe a catalogue and its columns
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Catalogue"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [catalogues]
      operationId: deleteCatalogue
      summary: Delete a catalogue
      x-access: write
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/catalogues/{name}/access:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [catalogues]
      operationId: showCatalogueAccess
      summary: List the readers of a catalogue
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [catalogues]
      operationId: shareCatalogue
      summary: Set the readers of a catalogue
      x-access: write
      requestBody: {$ref: "#/components/requestBodies/Access"}
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      tags: [catalogues]
      operationId: changeCatalogueAccess
      summary: Add and remove readers of a catalogue
      x-access: write
      requestBody: {$ref: "#/components/requestBodies/AccessChange"}
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/catalogues/{name}/rows:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [catalogues]
      operationId: readRows
      summary: Read rows
      description: JSON is paged, with 1000 rows by default. The other formats contain all rows.
      x-access: read
      parameters:
        - {name: columns, in: query, explode: false, schema: {$ref: "#/components/schemas/Columns"}}
        - $ref: "#/components/parameters/conditions"
        - $ref: "#/components/parameters/units"
        - $ref: "#/components/parameters/unit_h"
        - $ref: "#/components/parameters/unit_a"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/offset"
        - {name: limit, in: query, schema: {type: integer, minimum: 0}}
        - name: at_version
          in: query
          description: >-
            Reads the rows that this version had. `next` sets it. It is a 412 if the catalogue has
            since been replaced.
          schema: {type: string}
        - name: paged
          in: query
          description: If false, JSON is one array without paging.
          schema: {type: boolean, default: true}
      responses:
        "200":
          description: The matching rows.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Page"
                    properties:
                      results: {$ref: "#/components/schemas/Rows"}
                      units:
                        description: The unit of each column that has one; absent if none has.
                        type: object
                        additionalProperties: {type: string}
                  - $ref: "#/components/schemas/Rows"
            text/csv: {}
            application/fits: {}
            application/x-hdf5: {}
            application/x-npy: {}
            application/x-votable+xml: {}
            text/x-ecsv: {}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      tags: [catalogues]
      operationId: appendRows
      summary: Append a file's rows atomically
      description: A request that repeats an earlier `Idempotency-Key` header appends nothing.
      x-access: write
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/skip"
        - $ref: "#/components/parameters/quoted"
        - $ref: "#/components/parameters/missing"
      requestBody: {$ref: "#/components/requestBodies/Table"}
      responses:
        "200": {$ref: "#/components/responses/Catalogue"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/catalogues/{name}/histogram:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [catalogues]
      operationId: histogram
      summary: Count rows in bins, with statistics of a column in each bin
      description: With `format`, the response is a table with one row per bin.
      x-access: read
      parameters:
        - name: columns
          in: query
          required: true
          explode: false
          schema: {$ref: "#/components/schemas/Columns", maxItems: 2}
        - name: bins
          in: query
          description: The number of bins for each column, or one number for both; about 50 by default.
          explode: false
          schema: {type: array, maxItems: 2, items: {type: integer, minimum: 1, maximum: 100000}}
        - name: log
          in: query
          description: >-
            The names in `columns` and `of` to transform by log10; `true` selects all of `columns`.
          explode: false
          schema: {$ref: "#/components/schemas/Columns"}
        - name: range
          in: query
          description: >-
            The lower and upper limit of each column in order. An empty limit is taken from the
            data.
          schema: {type: string, examples: ["1e11,1e14"]}
        - {name: of, in: query, schema: {$ref: "#/components/schemas/Column"}}
        - name: stats
          in: query
          description: Statistics of the column `of`; mean and sd by default.
          explode: false
          schema:
            type: array
            maxItems: 20
            items: {type: string, pattern: "^(mean|sd|sum|min|max|median|count|q[0-9.]+)$"}
        - $ref: "#/components/parameters/conditions"
        - $ref: "#/components/parameters/units"
        - $ref: "#/components/parameters/unit_h"
        - $ref: "#/components/parameters/unit_a"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The bins.
          content:
            application/json:
              schema:
                oneOf: [$ref: "#/components/schemas/Histogram", $ref: "#/components/schemas/Rows"]
            text/csv: {}
            application/fits: {}
            application/x-hdf5: {}
            application/x-npy: {}
            application/x-votable+xml: {}
            text/x-ecsv: {}
        default: {$ref: "#/components/responses/Problem"}

  # ---- Models ----
  /v1/models:
    get:
      tags: [models]
      operationId: listModels
      summary: List the models that the caller may read
      x-access: read
      parameters: [$ref: "#/components/parameters/offset", $ref: "#/components/parameters/limit"]
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties:
                  results: {type: array, items: {$ref: "#/components/schemas/ModelSummary"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      tags: [models]
      operationId: importModel
      summary: Store a model from a file
      description: The columns of an SPFlow or DeeProb model are named V0, V1, and so on.
      x-access: write
      parameters:
        - {name: format, in: query, schema: {enum: [cosmod, spflow, deeprob], default: cosmod}}
        - $ref: "#/components/parameters/replace"
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "201": {$ref: "#/components/responses/Model"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [models]
      operationId: showModel
      summary: Describe a model and its columns
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Model"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [models]
      operationId: deleteModel
      summary: Delete a model
      x-access: write
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/access:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [models]
      operationId: showModelAccess
      summary: List the readers of a model
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [models]
      operationId: shareModel
      summary: Set the readers of a model
      x-access: write
      requestBody: {$ref: "#/components/requestBodies/Access"}
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      tags: [models]
      operationId: changeModelAccess
      summary: Add and remove readers of a model
      x-access: write
      requestBody: {$ref: "#/components/requestBodies/AccessChange"}
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/export:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [models]
      operationId: exportModel
      summary: Export a model as a file
      description: "`dot` is for Graphviz, and `json` lists the circuit's nodes."
      x-access: read
      parameters:
        - name: format
          in: query
          schema: {enum: [cosmod, spflow, deeprob, dot, json], default: cosmod}
      responses:
        "200":
          description: The file.
          content:
            application/octet-stream: {}
            text/plain: {}
            application/json: {}
            text/vnd.graphviz: {}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/evaluations:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [models]
      operationId: listEvaluations
      summary: List the results of the caller's evaluate jobs on a model, the newest first
      x-access: read
      parameters: [$ref: "#/components/parameters/offset", $ref: "#/components/parameters/limit"]
      responses:
        "200":
          description: One page, of 20 by default.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties:
                  results:
                    type: array
                    items:
                      $ref: "#/components/schemas/Evaluation"
                      properties:
                        job: {type: integer}
                        finished: {$ref: "#/components/schemas/Date"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/query:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: query
      summary: Compute the conditional distribution of each target
      x-access: read
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              properties:
                targets: {$ref: "#/components/schemas/Targets"}
                quantiles: {$ref: "#/components/schemas/QuantileLevels"}
                uncertainty: {$ref: "#/components/schemas/UncertaintyOption"}
      responses:
        "200":
          description: The result.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelQueryResult"
                required: [targets]
                properties:
                  targets: {$ref: "#/components/schemas/Marginals"}
                  nearby_rows: {$ref: "#/components/schemas/NearbyRows"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/sweep:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: sweep
      summary: Query at each of many values of one column
      description: >-
        Without `values`, the points are evenly spaced on the column's scale from `min` to `max`,
        which default to its training range. `targets` is null for a value with zero probability.
      x-access: read
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              required: [column]
              properties:
                column: {$ref: "#/components/schemas/Column"}
                values: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/ModelQuantity"}}
                min: {$ref: "#/components/schemas/ModelQuantity"}
                max: {$ref: "#/components/schemas/ModelQuantity"}
                uncertainty: {$ref: "#/components/schemas/UncertaintyOption"}
                points: {type: integer, minimum: 2, maximum: 1000, default: 50}
                targets: {$ref: "#/components/schemas/Targets"}
                quantiles: {$ref: "#/components/schemas/QuantileLevels", default: [0.025, 0.16, 0.5, 0.84, 0.975]}
      responses:
        "200":
          description: The result.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelQueryResult"
                required: [column, quantiles, points]
                properties:
                  column: {$ref: "#/components/schemas/Column"}
                  unit: {type: string, description: Of the swept column.}
                  quantiles: {$ref: "#/components/schemas/Reals"}
                  points:
                    type: array
                    items:
                      type: object
                      properties:
                        value: {$ref: "#/components/schemas/Cell"}
                        outside: {type: boolean}
                        substituted: {type: number, description: The nearest training value that replaces `value`.}
                        nearby_rows: {$ref: "#/components/schemas/NearbyRows"}
                        targets: {oneOf: [$ref: "#/components/schemas/Marginals", type: "null"]}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/probability:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: probability
      summary: Compute the probability of an event
      x-access: read
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              properties:
                event: {$ref: "#/components/schemas/Evidence"}
      responses:
        "200":
          description: The result.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelQueryResult"
                required: [probability, log_probability, error]
                properties:
                  probability: {$ref: "#/components/schemas/Real"}
                  log_probability: {$ref: "#/components/schemas/Real"}
                  log_density:
                    $ref: "#/components/schemas/Real"
                    description: Present if the event fixes the value of a continuous column.
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/mode:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: mode
      summary: Find the most probable values
      x-access: read
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              properties:
                targets: {$ref: "#/components/schemas/Targets"}
      responses:
        "200":
          description: The result.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelQueryResult"
                required: [values]
                properties:
                  values: {type: object, additionalProperties: {$ref: "#/components/schemas/Cell"}}
                  log_density: {$ref: "#/components/schemas/Real"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/density:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: density
      summary: Compute densities on a grid, for plotting
      description: >-
        The response has `targets`, each with 100 bins by default. With `joint`, it has the `axes`
        and `density` of two targets, with 64 bins per axis by default and at most 256. `ranges`
        sets the `min` and `max` of each target.
      x-access: read
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              properties:
                targets: {$ref: "#/components/schemas/Targets"}
                joint: {type: boolean, default: false}
                bins: {type: integer, minimum: 1, maximum: 2000}
                ranges: {$ref: "#/components/schemas/Evidence"}
      responses:
        "200":
          description: The result.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelQueryResult"
                properties:
                  targets:
                    type: object
                    additionalProperties:
                      $ref: "#/components/schemas/Axis"
                      properties:
                        density: {$ref: "#/components/schemas/Reals"}
                        point_masses: {$ref: "#/components/schemas/Masses"}
                        probabilities: {$ref: "#/components/schemas/Masses"}
                  axes: {type: array, items: {$ref: "#/components/schemas/Axis"}}
                  density: {$ref: "#/components/schemas/Grid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/covariance:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: covariance
      summary: Compute the covariance of up to 32 targets
      x-access: read
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              properties:
                targets: {$ref: "#/components/schemas/Targets"}
                log10: {type: boolean, default: false}
                seed: {$ref: "#/components/schemas/Seed"}
      responses:
        "200":
          description: The result.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelQueryResult"
                required: [targets, covariance, correlation, error]
                properties:
                  targets: {$ref: "#/components/schemas/Columns"}
                  covariance: {$ref: "#/components/schemas/Grid"}
                  correlation: {$ref: "#/components/schemas/Grid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/information:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: information
      summary: Estimate the mutual information of two targets
      x-access: read
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              properties:
                targets: {$ref: "#/components/schemas/Targets", minItems: 2, maxItems: 2}
                seed: {$ref: "#/components/schemas/Seed"}
      responses:
        "200":
          description: The result.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelQueryResult"
                required: [information, error]
                properties:
                  information: {$ref: "#/components/schemas/Real", description: In nats.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/sample:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: sample
      summary: Sample rows
      x-access: read
      parameters: [$ref: "#/components/parameters/format"]
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModelQuery"
              unevaluatedProperties: false
              properties:
                "n": {type: integer, minimum: 0, maximum: 100000000, default: 1000}
                targets: {$ref: "#/components/schemas/Columns", description: All columns by default.}
                seed: {$ref: "#/components/schemas/Seed"}
      responses:
        "200": {$ref: "#/components/responses/Table"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/score:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: score
      summary: Compute the log_density of each row of a file
      x-access: read
      parameters:
        - name: given
          in: query
          description: Columns to condition on, instead of scoring them.
          explode: false
          schema: {$ref: "#/components/schemas/Columns"}
        - {name: h, in: query, schema: {$ref: "#/components/schemas/ModelHubble"}}
        - {name: a, in: query, schema: {$ref: "#/components/schemas/ModelScaleFactor"}}
        - $ref: "#/components/parameters/keep"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/skip"
        - $ref: "#/components/parameters/quoted"
        - $ref: "#/components/parameters/missing"
      requestBody: {$ref: "#/components/requestBodies/Table"}
      responses:
        "200": {$ref: "#/components/responses/Table"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/predict:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [models]
      operationId: predict
      summary: Predict statistics of targets, as TARGET.STAT, for each row of a file
      description: >-
        The evidence is every column of the file that is in the model and is not a target. An empty
        cell is marginalised.
      x-access: read
      parameters:
        - name: targets
          in: query
          description: By default, the model's columns that are not in the file.
          explode: false
          schema: {$ref: "#/components/schemas/Columns"}
        - name: stats
          in: query
          description: By default the mean, or for text the mode.
          explode: false
          schema:
            type: array
            maxItems: 64
            items:
              type: string
              pattern: "^(mean|sd|log10_mean|log10_sd|p_zero|mode|mpe|draw|q[0-9.e-]+)$"
        - {name: seed, in: query, schema: {$ref: "#/components/schemas/Seed"}}
        - name: flag
          in: query
          description: Add the column `flag`, which marks rows that the training data do not support.
          schema: {type: boolean, default: true}
        - {name: h, in: query, schema: {$ref: "#/components/schemas/ModelHubble"}}
        - {name: a, in: query, schema: {$ref: "#/components/schemas/ModelScaleFactor"}}
        - $ref: "#/components/parameters/keep"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/skip"
        - $ref: "#/components/parameters/quoted"
        - $ref: "#/components/parameters/missing"
      requestBody: {$ref: "#/components/requestBodies/Table"}
      responses:
        "200": {$ref: "#/components/responses/Table"}
        default: {$ref: "#/components/responses/Problem"}

  # ---- Chains ----
  /v1/chains:
    post:
      tags: [chains]
      operationId: startChain
      summary: Start sampling the density field behind a catalogue
      x-access: write
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ChainRequest", unevaluatedProperties: false}
      responses:
        "202": {$ref: "#/components/responses/Chain"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [chains]
      operationId: listChains
      summary: List the chains that the caller may read
      x-access: read
      parameters: [$ref: "#/components/parameters/offset", $ref: "#/components/parameters/limit"]
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties:
                  results: {type: array, items: {$ref: "#/components/schemas/ChainSummary"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: showChain
      summary: Get a chain's status, optionally waiting until it stops
      x-access: read
      parameters: [$ref: "#/components/parameters/wait"]
      responses:
        "200": {$ref: "#/components/responses/Chain"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [chains]
      operationId: deleteChain
      summary: Delete a chain
      x-access: write
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/access:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: showChainAccess
      summary: List the readers of a chain
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [chains]
      operationId: shareChain
      summary: Set the readers of a chain
      x-access: write
      requestBody: {$ref: "#/components/requestBodies/Access"}
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      tags: [chains]
      operationId: changeChainAccess
      summary: Add and remove readers of a chain
      x-access: write
      requestBody: {$ref: "#/components/requestBodies/AccessChange"}
      responses:
        "200": {$ref: "#/components/responses/Access"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/events:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: followChain
      summary: Stream a chain's status until it stops
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/pause:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [chains]
      operationId: pauseChain
      summary: Save a checkpoint and stop; the phase then becomes SUSPENDED
      x-access: write
      responses:
        "202": {$ref: "#/components/responses/Chain"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/resume:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [chains]
      operationId: resumeChain
      summary: Resume after a pause, an error or a cancellation
      x-access: write
      responses:
        "202": {$ref: "#/components/responses/Chain"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/extend:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [chains]
      operationId: extendChain
      summary: Extend a stopped chain
      x-access: write
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ChainLength", unevaluatedProperties: false}
      responses:
        "202": {$ref: "#/components/responses/Chain"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/fields/{field}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/field"
    get:
      tags: [chains]
      operationId: readField
      summary: Fetch a statistic of a field over the draws
      x-access: read
      parameters:
        - $ref: "#/components/parameters/stat"
        - $ref: "#/components/parameters/replica"
        - $ref: "#/components/parameters/population"
        - $ref: "#/components/parameters/fieldFormat"
      responses:
        "200": {$ref: "#/components/responses/Field"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/fields/{field}/slice:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/field"
    get:
      tags: [chains]
      operationId: sliceField
      summary: Fetch a slice of a statistic
      x-access: read
      parameters:
        - $ref: "#/components/parameters/stat"
        - $ref: "#/components/parameters/replica"
        - $ref: "#/components/parameters/population"
        - $ref: "#/components/parameters/axis"
        - $ref: "#/components/parameters/plane"
        - $ref: "#/components/parameters/thickness"
        - $ref: "#/components/parameters/sliceFormat"
        - $ref: "#/components/parameters/min"
        - $ref: "#/components/parameters/max"
        - $ref: "#/components/parameters/scale"
      responses:
        "200": {$ref: "#/components/responses/Slice"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/samples/{index}/{field}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/sample"
      - $ref: "#/components/parameters/field"
    get:
      tags: [chains]
      operationId: readSample
      summary: Fetch a stored sample of a field
      x-access: read
      parameters:
        - $ref: "#/components/parameters/fieldFormat"
      responses:
        "200": {$ref: "#/components/responses/Field"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/samples/{index}/{field}/slice:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/sample"
      - $ref: "#/components/parameters/field"
    get:
      tags: [chains]
      operationId: sliceSample
      summary: Fetch a slice of a stored sample
      x-access: read
      parameters:
        - $ref: "#/components/parameters/axis"
        - $ref: "#/components/parameters/plane"
        - $ref: "#/components/parameters/thickness"
        - $ref: "#/components/parameters/sliceFormat"
        - $ref: "#/components/parameters/min"
        - $ref: "#/components/parameters/max"
        - $ref: "#/components/parameters/scale"
      responses:
        "200": {$ref: "#/components/responses/Slice"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/trace:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readTrace
      summary: Read the monitored quantities, with a row for each iteration
      x-access: read
      parameters:
        - {name: columns, in: query, explode: false, schema: {$ref: "#/components/schemas/Texts"}}
        - $ref: "#/components/parameters/replica"
        - {name: warmup, in: query, schema: {type: boolean, default: true}}
        - {name: every, in: query, schema: {type: integer, minimum: 1, default: 1}}
        - name: format
          in: query
          description: "`arviz` is the draws as HDF5, for `arviz.from_netcdf`."
          schema: {enum: [json, csv, ecsv, fits, hdf5, npy, votable, arviz], default: json}
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/diagnostics:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readDiagnostics
      summary: Read the convergence diagnostics of each monitored quantity
      description: The columns are quantity, kind, mean, sd, rhat, ess and correlation_length.
      x-access: read
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/autocorrelation:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readAutocorrelation
      summary: Read the autocorrelation, with a row for each lag
      x-access: read
      parameters:
        - {name: columns, in: query, explode: false, schema: {$ref: "#/components/schemas/Texts"}}
        - {name: lags, in: query, schema: {type: integer, minimum: 1, default: 50}}
        - $ref: "#/components/parameters/format"
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/mean-error:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readMeanError
      summary: Read the error of the mean against the number of samples
      description: The columns are samples, error (in posterior sd) and independent.
      x-access: read
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/footprint:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readFootprint
      summary: Read the angular mask that a survey's chain used
      description: A HEALPix map with the columns completeness, ra and dec.
      x-access: read
      parameters:
        - $ref: "#/components/parameters/population"
        - $ref: "#/components/parameters/format"
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/selection:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readSelection
      summary: Read the radial selection that a survey's chain used
      description: The columns are redshift, selection, distance and tracers, their measured density.
      x-access: read
      parameters:
        - $ref: "#/components/parameters/population"
        - $ref: "#/components/parameters/format"
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/power:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readPower
      summary: Read a field's power spectra, and its correlation with a true field
      description: >-
        The columns are k, modes, linear_power, mean_power and sample_power; with `truth`, also
        true_power, mean_correlation, sample_correlation and slope.
      x-access: read
      parameters:
        - {name: field, in: query, schema: {type: string, default: initial}}
        - name: truth
          in: query
          description: A catalogue with a row for each cell, in C order.
          schema: {$ref: "#/components/schemas/Reference"}
        - name: column
          in: query
          description: >-
            The column of `truth`; by default its only column, or the one named after the field.
          schema: {$ref: "#/components/schemas/Column"}
        - $ref: "#/components/parameters/format"
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/tracers:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [chains]
      operationId: readTracers
      summary: Read the redshift-space, real-space and Lagrangian positions of the tracers
      description: >-
        The columns are row, x, y and z, in box coordinates; for `birth` also real_x, real_x_sd,
        lagrangian_x, lagrangian_x_sd and so on. A reader of the chain who may not read its
        catalogue gets a 403.
      x-access: read
      parameters:
        - $ref: "#/components/parameters/population"
        - name: sample
          in: query
          description: A stored sample, instead of the mean and sd.
          schema: {$ref: "#/components/schemas/Count"}
        - $ref: "#/components/parameters/axis"
        - {name: min, in: query, description: "Along the axis, in Mpc/h.", schema: {type: number}}
        - {name: max, in: query, description: "Along the axis, in Mpc/h.", schema: {type: number}}
        - {name: limit, in: query, description: The maximum row count; rows are thinned evenly., schema: {type: integer, minimum: 1}}
        - $ref: "#/components/parameters/format"
      responses:
        "200": {$ref: "#/components/responses/Table"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/chains/{name}/values:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [chains]
      operationId: readValues
      summary: Add the mean and sd of fields, as FIELD.mean and FIELD.sd, to each row of a file
      description: >-
        By default, positions are read as for the chain's tracers, whose frame `sky` inherits.
        `fields` may include velocity_radial. A velocity's sd is the error for an object at that
        position. A survey adds the column `unconstrained`, which is 1 outside it.
      x-access: read
      parameters:
        - name: fields
          in: query
          explode: false
          schema: {$ref: "#/components/schemas/Texts", maxItems: 7, default: [initial, final]}
        - {name: position, in: query, explode: false, schema: {$ref: "#/components/schemas/Triple"}}
        - {name: sky, in: query, explode: false, schema: {$ref: "#/components/schemas/Triple"}}
        - {name: coordinates, in: query, schema: {$ref: "#/components/schemas/Coordinates"}}
        - {name: frame, in: query, schema: {$ref: "#/components/schemas/Frame"}}
        - {name: redshift_unit, in: query, schema: {$ref: "#/components/schemas/RedshiftUnit"}}
        - {name: angle_unit, in: query, schema: {$ref: "#/components/schemas/AngleUnit"}}
        - {name: line_of_sight, in: query, schema: {$ref: "#/components/schemas/LineOfSight"}}
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/skip"
        - $ref: "#/components/parameters/quoted"
        - $ref: "#/components/parameters/missing"
      requestBody: {$ref: "#/components/requestBodies/Table"}
      responses:
        "200": {$ref: "#/components/responses/Table"}
        default: {$ref: "#/components/responses/Problem"}

  # ---- Jobs ----
  /v1/jobs:
    post:
      tags: [jobs]
      operationId: submitJob
      summary: Queue a job
      description: A chain is a job too, but is started through /v1/chains.
      x-access: write
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/JobRequest"}}}
      responses:
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [jobs]
      operationId: listJobs
      summary: List the caller's jobs, the newest first
      x-access: read
      parameters:
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/JobKind"}}
        - name: user
          in: query
          description: Whose jobs to list. Only an administrator may name another user.
          schema: {$ref: "#/components/schemas/Name"}
        - name: phase
          in: query
          explode: false
          schema: {type: array, maxItems: 6, items: {$ref: "#/components/schemas/Phase"}}
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: One page, of 100 by default.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties:
                  results: {type: array, items: {$ref: "#/components/schemas/JobSummary"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      tags: [jobs]
      operationId: showJob
      summary: Get a job, optionally waiting until it stops
      x-access: read
      parameters: [$ref: "#/components/parameters/wait"]
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [jobs]
      operationId: deleteJob
      summary: Cancel an active job (202), or delete a stopped one (204)
      x-access: write
      responses:
        "202": {$ref: "#/components/responses/Job"}
        "204": {description: Deleted. Its output is kept.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/cancel:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      tags: [jobs]
      operationId: cancelJob
      summary: Cancel a job
      description: An administrator may cancel any job, and gets null for its request and result.
      x-access: write
      responses:
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/log:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      tags: [jobs]
      operationId: showJobLog
      summary: Read a job's log
      x-access: read
      parameters: [$ref: "#/components/parameters/offset", $ref: "#/components/parameters/limit"]
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [time, message]
                      properties:
                        time: {$ref: "#/components/schemas/Date"}
                        message: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/events:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      tags: [jobs]
      operationId: followJob
      summary: Stream a job's description until it stops
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/events:
    get:
      tags: [jobs]
      operationId: followJobs
      summary: Stream the caller's active jobs indefinitely
      description: 'Each event is `{"jobs": [JobSummary, …]}`.'
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Problem"}

  # ---- Accounts ----
  /v1/me:
    get:
      tags: [accounts]
      operationId: showMe
      summary: Describe the caller
      x-access: read
      responses:
        "200":
          description: The caller, and whether this token is read-only.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/User"
                properties:
                  read_only: {type: boolean}
                  usage:
                    description: What the user's requests and jobs hold at present.
                    type: object
                    properties:
                      connections: {$ref: "#/components/schemas/Count"}
                      requests: {$ref: "#/components/schemas/Count"}
                      waits: {$ref: "#/components/schemas/Count"}
                      spool_bytes: {$ref: "#/components/schemas/Count"}
                      memory_bytes: {$ref: "#/components/schemas/Count"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/users:
    get:
      tags: [accounts]
      operationId: listUsers
      summary: List the users
      x-access: read
      parameters: [$ref: "#/components/parameters/offset", $ref: "#/components/parameters/limit"]
      responses:
        "200":
          description: One page. Users other than administrators get only the names.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties: {results: {type: array, items: {$ref: "#/components/schemas/User"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      tags: [accounts]
      operationId: createUser
      summary: Create a user
      x-access: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/UserSettings"
              required: [name]
              properties: {name: {$ref: "#/components/schemas/Name"}}
              unevaluatedProperties: false
      responses:
        "201":
          description: The user and an initial token, which cannot be retrieved later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/User"
                required: [token]
                properties: {token: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/users/{user}:
    parameters: [{name: user, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}]
    patch:
      tags: [accounts]
      operationId: changeUser
      summary: Update a user's permissions or quotas
      x-access: admin
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/UserSettings", unevaluatedProperties: false}
      responses:
        "200":
          description: The user.
          content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [accounts]
      operationId: deleteUser
      summary: Delete a user
      x-access: admin
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens:
    get:
      tags: [accounts]
      operationId: listTokens
      summary: List the caller's tokens
      x-access: read
      parameters:
        - name: user
          in: query
          description: The user whose tokens to list; administrators only.
          schema: {$ref: "#/components/schemas/Name"}
      responses:
        "200":
          description: All tokens.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties: {results: {type: array, items: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      tags: [accounts]
      operationId: createToken
      summary: Create a token
      x-access: write
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                label: {type: string, maxLength: 100}
                read_only: {type: boolean, default: false}
                user: {$ref: "#/components/schemas/Name", description: The token's owner; administrators only.}
      responses:
        "201":
          description: The token, whose text cannot be retrieved later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Token"
                required: [token]
                properties: {token: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    delete:
      tags: [accounts]
      operationId: revokeToken
      summary: Revoke a token
      x-access: write
      responses:
        "204": {description: Revoked.}
        default: {$ref: "#/components/responses/Problem"}

  # ---- Staged uploads ----
  /v1/uploads:
    get:
      tags: [uploads]
      operationId: listUploads
      summary: List the caller's staged uploads
      x-access: read
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties: {results: {type: array, items: {$ref: "#/components/schemas/StagedUpload"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/uploads/{upload}:
    parameters: [{name: upload, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}]
    put:
      tags: [uploads]
      operationId: stageUpload
      summary: Send a file, or resume sending it
      description: >-
        The bytes of a broken connection are kept. Once the file is complete, any operation whose
        body is a file takes it from an empty body and the header `Cosmod-Upload: NAME`, and deletes
        it on success. It is also deleted after a day without use, and when the daemon restarts.
      x-access: write
      parameters:
        - name: Content-Range
          in: header
          description: "`bytes FIRST-LAST/SIZE`, where FIRST is at most `received`. Without it, the body is the whole file."
          schema: {type: string}
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "200": {$ref: "#/components/responses/StagedUpload"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [uploads]
      operationId: showUpload
      summary: Show how much of a file has been received
      x-access: read
      responses:
        "200": {$ref: "#/components/responses/StagedUpload"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [uploads]
      operationId: deleteUpload
      summary: Delete a staged upload
      x-access: write
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}

  # ---- The server ----
  /healthz:
    get:
      tags: [server]
      operationId: health
      summary: Check that the server is running
      x-access: public
      security: []
      responses:
        "200":
          description: The server is running.
          content:
            application/json:
              schema:
                type: object
                required: [status, version]
                properties: {status: {const: ok}, version: {type: string}}
        "503":
          description: The disk has failed, and writes are disabled.
          content:
            application/json:
              schema:
                type: object
                required: [status, version, detail]
                properties: {status: {const: failing}, version: {type: string}, detail: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      tags: [server]
      operationId: openapi
      summary: Fetch this file
      x-access: public
      security: []
      responses:
        "200": {description: This file., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/openapi.yaml:
    get:
      tags: [server]
      operationId: openapiWithToken
      summary: Fetch this file
      x-access: read
      responses:
        "200": {description: This file., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      tags: [server]
      operationId: metrics
      summary: Read the metrics
      x-access: read
      responses:
        "200": {description: Prometheus's text format., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/admin/backup:
    get:
      tags: [server]
      operationId: backUp
      summary: Fetch a consistent copy of the database
      x-access: admin
      responses:
        "200": {description: An SQLite file followed by its checksum., content: {application/vnd.sqlite3: {}}}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/admin/integrity:
    get:
      tags: [server]
      operationId: checkIntegrity
      summary: Check the integrity of the database
      x-access: admin_read
      responses:
        "200":
          description: The result, with the first inconsistency if there is one.
          content:
            application/json:
              schema:
                type: object
                required: [ok, detail]
                properties: {ok: {type: boolean}, detail: {type: [string, "null"]}}
        default: {$ref: "#/components/responses/Problem"}
  /:
    get:
      tags: [server]
      operationId: dashboard
      summary: Fetch the dashboard
      x-access: public
      security: []
      responses:
        "200": {description: The HTML page., content: {text/html: {}}}
        "304": {description: The ETag in If-None-Match is current.}
        default: {$ref: "#/components/responses/Problem"}
  /dashboard/{directory}/{file}:
    get:
      tags: [server]
      operationId: dashboardFile
      summary: Fetch a file of the dashboard
      x-access: public
      security: []
      parameters:
        - {name: directory, in: path, required: true, schema: {type: string}}
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file.
          content: {text/javascript: {}, text/css: {}, text/html: {}, image/svg+xml: {}}
        "304": {description: The ETag in If-None-Match is current.}
        default: {$ref: "#/components/responses/Problem"}

  # ---- Tasks on Slurm ----
  /v1/jobs/{id}/task:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      tags: [tasks]
      operationId: showTask
      summary: Get the task's job kind, request and index
      x-access: task
      responses:
        "200":
          description: The task.
          content:
            application/json:
              schema:
                type: object
                properties:
                  kind: {$ref: "#/components/schemas/JobKind"}
                  task: {type: integer}
                  request: {type: object}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/task/input:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      tags: [tasks]
      operationId: readTaskInput
      summary: Get the version of an input catalogue or, with `key`, read a blob of that version
      x-access: task
      parameters:
        - {name: catalogue, in: query, required: true, schema: {type: string}}
        - {name: key, in: query, schema: {type: string}}
        - {name: id, in: query, schema: {type: integer}}
        - {name: version, in: query, schema: {type: integer}}
        - {name: start, in: query, schema: {type: integer}}
        - {name: size, in: query, schema: {type: integer}}
      responses:
        "200":
          description: The version, or the bytes.
          content:
            application/json:
              schema:
                type: object
                properties: {id: {type: integer}, version: {type: integer}, summary: {type: string}}
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/task/output:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      tags: [tasks]
      operationId: readTaskOutput
      summary: Read a blob that the job has saved
      x-access: task
      parameters: [{name: key, in: query, required: true, schema: {type: string}}]
      responses:
        "200": {description: The blob., content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [tasks]
      operationId: saveTaskOutput
      summary: Save a bundle of blobs atomically
      x-access: task
      requestBody: {required: true, content: {application/octet-stream: {}}}
      responses:
        "204": {description: Saved.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/task/log:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      tags: [tasks]
      operationId: logForTask
      summary: Add a line to the job's log
      x-access: task
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [message], properties: {message: {type: string}}}
      responses:
        "200": {description: Added., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/task/report:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      tags: [tasks]
      operationId: reportTask
      summary: Report the task's progress, warnings and final state
      x-access: task
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                state: {enum: [running, done, stopped, failed]}
                stage: {type: string}
                progress: {$ref: "#/components/schemas/Fraction"}
                error: {type: string}
                error_code: {$ref: "#/components/schemas/ErrorCode"}
                error_field: {type: string}
                warnings: {$ref: "#/components/schemas/Warnings"}
                result: {}
      responses:
        "200":
          description: Whether the task should stop.
          content: {application/json: {schema: {type: object, properties: {stop: {type: boolean}}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: On the server's Unix socket, no token is needed if the caller's uid is a user's `uid`.

  parameters:
    population:
      name: population
      in: query
      description: An index into the request's `tracers`. Among the fields, only `completeness` has one.
      schema: {type: integer, minimum: 0, default: 0}
    name: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Reference"}}
    id: {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1}}
    wait:
      name: wait
      in: query
      description: Respond when the job has stopped, or after this many seconds; at most 3600.
      schema: {type: number, minimum: 0}
    replace: {name: replace, in: query, schema: {$ref: "#/components/schemas/Replace"}}
    format:
      name: format
      in: query
      schema: {enum: [json, csv, ecsv, fits, hdf5, npy, votable], default: json}
    units:
      name: units
      in: query
      description: The units to convert columns to. A bare number in a condition keeps the stored unit.
      schema: {type: string, examples: ["M200=Msun,x=Mpc/h"]}
    unit_h:
      name: h
      in: query
      description: H0 over 100 km/s/Mpc, for units with h; the catalogue's note `h` by default.
      schema: {type: number, minimum: 0.1, maximum: 2}
    unit_a:
      name: a
      in: query
      description: The scale factor, for comoving units; from the note `redshift` by default.
      schema: {type: number, minimum: 0.0001, maximum: 100}
    conditions:
      name: conditions
      in: query
      description: Every other parameter is a condition, such as `M200__gt=1e12` (see FilterObject) or `where=M200>1e12,dist=0`.
      explode: true
      schema:
        type: object
        properties: {where: {$ref: "#/components/schemas/ConditionText"}}
        additionalProperties: {type: string}
    group:
      name: group
      in: query
      description: The HDF5 group, FITS extension, VOTable table or JSON member, in a file that has several.
      schema: {type: string}
    delimiter:
      name: delimiter
      in: query
      description: The delimiter of a text file; detected by default.
      schema: {enum: [comma, tab, semicolon, space, pipe, ",", "\t", ";", " ", "|"]}
    decimal:
      name: decimal
      in: query
      description: The decimal mark in text; detected by default.
      schema: {enum: [point, comma, ".", ","]}
    header:
      name: header
      in: query
      description: >-
        Whether the first line of a text file that is not a comment has the column names, or the
        number of the line that has them; detected by default.
      schema: {oneOf: [{type: boolean}, {type: integer, minimum: 1}]}
    skip:
      name: skip
      in: query
      description: The number of leading lines of a text file to skip.
      schema: {type: integer, minimum: 0}
    missing:
      name: missing
      in: query
      description: >-
        Additional missing-value markers, such as -99, in any format. Numbers are compared by value.
        Repeat the parameter for each marker. An append inherits those of the upload.
      explode: true
      schema: {type: array, items: {type: string}}
    quoted:
      name: quoted
      in: query
      description: The type of a text or JSON column whose numbers are all quoted; detected by default.
      schema: {enum: [text, number]}
    keep:
      name: keep
      in: query
      description: Columns of the file to pass through, such as ids.
      explode: false
      schema: {$ref: "#/components/schemas/Columns"}
    field:
      name: field
      in: path
      required: true
      description: >-
        One of the chain's `outputs`. `initial` is the linear density contrast scaled to z = 0, and
        `final` the evolved one. The model `birth` also has `velocity_x`, `_y` and `_z`, in km/s.
      schema: {type: string, examples: [initial]}
    sample:
      name: index
      in: path
      required: true
      description: The index of a stored sample, from 0, ordered by replica.
      schema: {$ref: "#/components/schemas/Count"}
    stat:
      name: stat
      in: query
      description: "`mcse` is the Monte Carlo standard error of the mean."
      schema: {enum: [mean, sd, variance, mcse], default: mean}
    replica: {name: replica, in: query, description: Use only this replica., schema: {$ref: "#/components/schemas/Count"}}
    fieldFormat: {name: format, in: query, schema: {enum: [npy, fits, hdf5], default: npy}}
    sliceFormat: {name: format, in: query, schema: {enum: [json, png], default: json}}
    axis: {name: axis, in: query, schema: {enum: [x, "y", z], default: z}}
    plane:
      name: index
      in: query
      description: The index of the plane along the axis; the middle one by default.
      schema: {$ref: "#/components/schemas/Count"}
    thickness:
      name: thickness
      in: query
      description: The number of planes to average.
      schema: {type: integer, minimum: 1, default: 1}
    min: {name: min, in: query, description: The lower limit of the colour scale., schema: {type: number}}
    max: {name: max, in: query, description: The upper limit of the colour scale., schema: {type: number}}
    scale: {name: scale, in: query, description: Pixels per cell., schema: {type: integer, minimum: 1}}

  requestBodies:
    Table:
      description: >-
        Delimited text, FITS, HDF5, VOTable, npy or JSON rows, optionally gzipped. The format is
        detected from the content, and the content type is ignored. With the header
        `Cosmod-Upload: NAME`, the body is empty and the staged upload NAME is read instead.
      required: true
      content: {application/octet-stream: {schema: {type: string, format: binary}}}
    AccessChange:
      required: true
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              add: {$ref: "#/components/schemas/Texts", maxItems: 1000}
              remove: {$ref: "#/components/schemas/Texts", maxItems: 1000}
    Access:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Access", unevaluatedProperties: false}

  responses:
    Problem:
      description: |
        An RFC 9457 problem. Programs should use `code` and `field`; the text of `detail` may change.

        | Status | `code` |
        |---|---|
        | 400, 405, 416 | `invalid_input` |
        | 401, 403 | `unauthenticated`, `forbidden` |
        | 404 | `not_found` |
        | 409 | `conflict` |
        | 412 | `precondition_failed` |
        | 413, 429 | `too_large`, `quota_exceeded` |
        | 500 | `internal`, `corrupt` |
        | 502 | `remote` |
        | 503 | `busy`, `no_memory`, `cancelled` |
        | 507 | `no_space` |
      content:
        application/problem+json:
          schema:
            type: object
            required: [type, title, status, detail, code, field]
            properties:
              type: {type: string}
              title: {type: string}
              status: {type: integer}
              detail: {type: string}
              code: {$ref: "#/components/schemas/ErrorCode"}
              field: {$ref: "#/components/schemas/ErrorField"}
              warnings: {$ref: "#/components/schemas/Warnings"}
    Table:
      description: A table in the requested format.
      headers:
        Cosmod-Warning:
          description: The message of the first warning, in ASCII.
          schema: {type: string}
        Cosmod-Warnings:
          description: The `Warnings` list as ASCII JSON, truncated to 3 KiB. Absent if it is empty.
          schema: {type: string}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Rows"}}
        text/csv: {}
        application/fits: {}
        application/x-hdf5: {}
        application/x-npy: {}
        application/x-votable+xml: {}
        text/x-ecsv: {}
    Part:
      description: >-
        The bytes of the file that `Range` selects. The file's `ETag` can be sent as `If-Range`.
        Without that, the response is 412 if the file has changed since the caller began to download it.
      content: {"*/*": {}}
    StagedUpload:
      description: The staged upload.
      content: {application/json: {schema: {$ref: "#/components/schemas/StagedUpload"}}}
    Events:
      description: Server-sent events. Each `data:` line is the complete new state, as JSON.
      content: {text/event-stream: {}}
    Access:
      description: The access list.
      content: {application/json: {schema: {$ref: "#/components/schemas/Access"}}}
    Catalogue:
      description: The catalogue.
      content: {application/json: {schema: {$ref: "#/components/schemas/Catalogue"}}}
    Model:
      description: The model.
      content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}
    Chain:
      description: The chain's status.
      content: {application/json: {schema: {$ref: "#/components/schemas/Chain"}}}
    Field:
      description: >-
        A single-precision array in C order, [x][y][z]. Element i is the value at
        (i + ½) × size / mesh. FITS and HDF5 also hold coordinates, units and provenance.
      content: {application/x-npy: {}, application/fits: {}, application/x-hdf5: {}}
    Slice:
      description: The slice.
      content: {application/json: {schema: {$ref: "#/components/schemas/Slice"}}, image/png: {}}
    Job:
      description: The job.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}

  schemas:
    # ---- Common values ----
    Name: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"}
    Reference:
      description: The name of one of the caller's resources, or `owner:name`.
      type: string
      pattern: "^([A-Za-z0-9_][A-Za-z0-9_.-]{0,99}:)?[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"
    Column: {type: string, description: A column's name.}
    Columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
    Count: {type: integer, minimum: 0}
    Fraction: {type: number, minimum: 0, maximum: 1}
    Real: {type: [number, "null"], description: Null if it is undefined or not finite.}
    Reals: {type: array, items: {$ref: "#/components/schemas/Real"}}
    Text: {type: [string, "null"]}
    Texts: {type: array, items: {type: string}}
    Date: {type: [string, "null"], format: date-time}
    Cell: {type: [number, string, "null"]}
    Cells: {type: array, items: {$ref: "#/components/schemas/Cell"}}
    Seed: {type: [integer, string], minimum: 0, pattern: "^[0-9]+$", description: Below 2^63.}
    Replace: {type: boolean, default: false, description: Replace an existing resource of the same name.}
    Executor: {enum: [local, slurm], default: local}
    Phase: {enum: [QUEUED, EXECUTING, SUSPENDED, COMPLETED, ERROR, ABORTED]}
    ErrorCode:
      description: The class of an error. Later releases may add values.
      type: string
      pattern: "^[a-z][a-z0-9_]*$"
      examples: [invalid_input, not_found, conflict]
    ErrorField:
      description: >-
        The request field or query parameter that is invalid or that would resolve the error, as a
        dotted path. Null if there is none.
      type: [string, "null"]
      examples: [tracers.redshift_unit, replace]
    Warnings:
      type: array
      items:
        type: object
        required: [code, message]
        properties:
          code: {type: string, pattern: "^[a-z][a-z0-9_]*$"}
          message: {type: string}
    JobDiagnostics:
      type: object
      required: [error, error_code, error_field, warnings]
      properties:
        error: {$ref: "#/components/schemas/Text", description: "The message, in the phase ERROR."}
        error_code:
          description: Also null for a job that failed before the database had error codes.
          oneOf: [$ref: "#/components/schemas/ErrorCode", type: "null"]
        error_field: {$ref: "#/components/schemas/ErrorField"}
        warnings: {$ref: "#/components/schemas/Warnings"}
    Rows:
      type: array
      items: {type: object, additionalProperties: {$ref: "#/components/schemas/Cell"}}
    Page:
      type: object
      required: [count, results, next]
      properties:
        count: {$ref: "#/components/schemas/Count", description: The total over all pages.}
        results: {type: array}
        next: {type: [string, "null"], description: The path and query of the next page.}
        warnings: {$ref: "#/components/schemas/Warnings"}
    Resource:
      type: object
      required: [name, owner, bytes, created, job, version, checksum]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        owner: {type: string}
        bytes: {$ref: "#/components/schemas/Count"}
        created: {$ref: "#/components/schemas/Date"}
        job: {type: [integer, "null"], description: The job that created it.}
        version:
          description: >-
            Changes at each write, and never repeats. In quotes, it is the ETag. Every write accepts
            If-Match and If-None-Match, and answers 412 if they fail.
          type: string
        checksum: {type: string, description: Of the stored contents.}
        damaged: {const: true, description: "Present if its record is corrupt; its other members may then be absent."}
        readers: {$ref: "#/components/schemas/Texts", description: "Who can read it, in the response to an upload or an append."}
    Access:
      type: object
      required: [readers]
      properties:
        readers:
          $ref: "#/components/schemas/Texts"
          maxItems: 1000
          description: User names; `*` matches all users.
    ConditionText:
      description: >-
        Comma-separated conditions, such as `M200>=1e12, type=1,2`. Each is a value, a bound (`<`,
        `<=`, `>`, `>=`), a range (`M200=1e11..1e12`, `1e11<M200<=1e12`) or a list. Filters also
        accept `!=`. Double quotes make a column name or a value literal.
      type: string
    Filter:
      description: An object, a string, or an array of both, in which an object overrides earlier items.
      anyOf:
        - $ref: "#/components/schemas/FilterObject"
        - $ref: "#/components/schemas/ConditionText"
        - type: array
          items:
            anyOf: [$ref: "#/components/schemas/FilterObject", $ref: "#/components/schemas/ConditionText"]
    FilterObject:
      description: >-
        Conditions that a row must all satisfy. A key is a column name, which tests equality, or the
        name with a suffix: `__gt`, `__ge`, `__lt`, `__le`, `__eq`, `__ne`; `__in` and `__notin`
        with a list; `__null` with true or false; `__contains` with text. A value may also be a
        range or a set, as in evidence. A missing cell satisfies only `__null`.
      type: object
      maxProperties: 256
      propertyNames: {$ref: "#/components/schemas/Column"}
      additionalProperties:
        anyOf:
          - $ref: "#/components/schemas/Condition"
          - {type: array, items: {type: [number, string]}}
    Condition:
      description: >-
        A value, a range or a set. `min` and `max` are inclusive; `above` and `below` are exclusive.
      oneOf:
        - {type: [number, string, boolean]}
        - type: object
          minProperties: 1
          additionalProperties: false
          properties:
            min: {$ref: "#/components/schemas/ModelQuantity"}
            max: {$ref: "#/components/schemas/ModelQuantity"}
            above: {$ref: "#/components/schemas/ModelQuantity"}
            below: {$ref: "#/components/schemas/ModelQuantity"}
        - type: object
          required: [in]
          additionalProperties: false
          properties: {in: {type: array, items: {type: [number, string, boolean]}}}

    # ---- Catalogues ----
    CatalogueSummary:
      $ref: "#/components/schemas/Resource"
      required: [rows, column_count]
      properties:
        rows: {$ref: "#/components/schemas/Count"}
        column_count: {$ref: "#/components/schemas/Count"}
    Catalogue:
      $ref: "#/components/schemas/CatalogueSummary"
      required: [columns, warnings, notes]
      properties:
        columns: {type: array, items: {$ref: "#/components/schemas/ColumnSummary"}}
        warnings: {$ref: "#/components/schemas/Warnings", description: The warnings raised while the file was read.}
        notes:
          description: Such as `format`, `comments`, and a HEALPix map's `ordering` and `nside`.
          type: object
          additionalProperties: {type: string}
        appended: {$ref: "#/components/schemas/Count", description: "The number of appended rows, in the response to an append."}
    ColumnSummary:
      description: "`min` and the members after it are present only for numeric columns."
      type: object
      required: [name, type, unit, description, count, missing]
      properties:
        name: {$ref: "#/components/schemas/Column"}
        type: {enum: [integer, real, text]}
        unit: {$ref: "#/components/schemas/Text"}
        description: {$ref: "#/components/schemas/Text"}
        count: {$ref: "#/components/schemas/Count"}
        missing: {$ref: "#/components/schemas/Count"}
        min: {$ref: "#/components/schemas/Cell"}
        max: {$ref: "#/components/schemas/Cell"}
        mean: {$ref: "#/components/schemas/Real"}
        sd: {$ref: "#/components/schemas/Real"}
        min_positive: {$ref: "#/components/schemas/Real"}
        zeros: {$ref: "#/components/schemas/Count"}
        negatives: {$ref: "#/components/schemas/Count"}
        infinite: {$ref: "#/components/schemas/Count"}
    Histogram:
      type: object
      required: [rows, missing, outside, axes, counts, stats]
      properties:
        rows: {$ref: "#/components/schemas/Count"}
        missing: {$ref: "#/components/schemas/Count"}
        outside: {$ref: "#/components/schemas/Count"}
        axes:
          type: array
          items:
            type: object
            required: [column, unit, log]
            properties:
              column: {$ref: "#/components/schemas/Column"}
              unit: {$ref: "#/components/schemas/Text"}
              log: {type: boolean}
              edges: {$ref: "#/components/schemas/Reals"}
              categories: {$ref: "#/components/schemas/Texts", description: For a text column.}
        counts: {$ref: "#/components/schemas/Grid"}
        of:
          description: The column that `stats` describe.
          type: [object, "null"]
          properties:
            column: {$ref: "#/components/schemas/Column"}
            unit: {$ref: "#/components/schemas/Text"}
            log: {type: boolean}
        stats: {type: object, additionalProperties: {$ref: "#/components/schemas/Grid"}}
    Grid:
      description: A list, or for two axes a list of lists, [first][second].
      type: array
      items: {oneOf: [$ref: "#/components/schemas/Real", $ref: "#/components/schemas/Reals"]}

    # ---- Models ----
    Circuit:
      type: object
      required: [column_count, nodes, edges, depth]
      properties:
        learner: {$ref: "#/components/schemas/Text"}
        catalogue: {$ref: "#/components/schemas/Text"}
        rows: {type: [integer, "null"], description: The number of training rows.}
        column_count: {$ref: "#/components/schemas/Count"}
        nodes: {$ref: "#/components/schemas/Count"}
        sums: {$ref: "#/components/schemas/Count"}
        products: {$ref: "#/components/schemas/Count"}
        leaves: {$ref: "#/components/schemas/Count"}
        edges: {$ref: "#/components/schemas/Count"}
        depth: {$ref: "#/components/schemas/Count"}
    ModelSummary:
      allOf: [$ref: "#/components/schemas/Resource", $ref: "#/components/schemas/Circuit"]
    Model:
      $ref: "#/components/schemas/ModelSummary"
      required: [columns, inputs, tied, provenance]
      properties:
        columns: {type: array, items: {$ref: "#/components/schemas/ModelColumn"}}
        inputs: {$ref: "#/components/schemas/Columns"}
        tied: {$ref: "#/components/schemas/Columns", description: Columns that are exact functions of others.}
        provenance: {$ref: "#/components/schemas/Provenance"}
    ModelColumn:
      type: object
      required: [name, type, kind, input, min, max]
      properties:
        name: {$ref: "#/components/schemas/Column"}
        unit: {$ref: "#/components/schemas/Text"}
        type: {enum: [integer, real, text]}
        kind: {enum: [real, log, count, category, constant]}
        scale: {enum: [linear, log, asinh, null]}
        input: {type: boolean}
        min: {$ref: "#/components/schemas/Real", description: "With `max`, the range in which the model is valid."}
        max: {$ref: "#/components/schemas/Real"}
        median: {$ref: "#/components/schemas/Real"}
        categories: {$ref: "#/components/schemas/Cells"}
        point_masses: {$ref: "#/components/schemas/Cells"}
        continuum_min: {$ref: "#/components/schemas/Real"}
        lower_bound: {$ref: "#/components/schemas/Real"}
        upper_bound: {$ref: "#/components/schemas/Real"}
        cut: {type: number, description: The binarisation threshold of the preset `paper`.}
    Provenance:
      type: [object, "null"]
      properties:
        learner: {$ref: "#/components/schemas/Text"}
        catalogue: {$ref: "#/components/schemas/Text"}
        filter: {type: [object, array, string, "null"]}
        weights: {$ref: "#/components/schemas/Text"}
        rows: {type: [integer, "null"]}
        members: {$ref: "#/components/schemas/Count"}
        seed: {$ref: "#/components/schemas/Seed"}
        held_out_score: {$ref: "#/components/schemas/Real"}
        left_out:
          type: array
          items: {type: object, properties: {column: {type: string}, reason: {type: string}}}
        repeated_rows: {$ref: "#/components/schemas/Count", description: Rows that were merged with equal ones.}
        selection: {type: object}
        one_bit: {type: boolean}
        software: {type: string}
        imported_from: {type: string}
    Evidence:
      description: An object, a string, or an array of both, in which an object overrides earlier items.
      anyOf:
        - $ref: "#/components/schemas/EvidenceObject"
        - $ref: "#/components/schemas/ConditionText"
        - type: array
          items:
            anyOf: [$ref: "#/components/schemas/EvidenceObject", $ref: "#/components/schemas/ConditionText"]
    EvidenceObject:
      description: Conditions by column name, with at most 16 ranges.
      type: object
      propertyNames: {$ref: "#/components/schemas/Column"}
      additionalProperties: {$ref: "#/components/schemas/Condition"}
    ModelQuery:
      type: object
      properties:
        given: {$ref: "#/components/schemas/Evidence"}
        h: {$ref: "#/components/schemas/ModelHubble"}
        a: {$ref: "#/components/schemas/ModelScaleFactor"}
    ModelHubble: {type: number, minimum: 0.1, maximum: 2, description: For converting units that have h.}
    ModelScaleFactor: {type: number, minimum: 0.0001, maximum: 100, description: For converting comoving units.}
    ModelQuantity: {type: [number, string], description: 'A number, or text such as "1e12 Msun/h".'}
    UncertaintyOption: {type: boolean, default: false, description: Add `uncertainty` and `nearby_rows`.}
    NearbyRows: {type: number, description: The expected number of training rows within 0.25 sd of the evidence.}
    Targets: {$ref: "#/components/schemas/Columns", description: "By default, the columns that the evidence does not fix."}
    QuantileLevels:
      type: array
      maxItems: 200
      items: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
    ModelQueryResult:
      type: object
      required: [exact, warnings]
      properties:
        exact: {type: boolean}
        error:
          description: The error estimate of a result that is not exact.
          oneOf: [$ref: "#/components/schemas/Real", $ref: "#/components/schemas/Grid"]
        outside: {$ref: "#/components/schemas/Columns", description: Evidence columns outside the training data.}
        warnings: {$ref: "#/components/schemas/Warnings"}
        warning: {type: string, description: The message of the first warning.}
        ignored: {$ref: "#/components/schemas/Columns", description: Evidence columns that are determined by other evidence.}
        substituted:
          description: By column, the nearest training value, such as a snapshot, which replaces the given one.
          type: object
          additionalProperties: {type: number}
        units: {type: object, additionalProperties: {type: string}, description: "By column, for `mode` and `covariance`."}
    Masses:
      description: The probability of each value.
      type: object
      additionalProperties: {$ref: "#/components/schemas/Real"}
    Marginals:
      description: By target. A text target has only `probabilities`.
      type: object
      additionalProperties:
        type: object
        properties:
          mean: {$ref: "#/components/schemas/Real"}
          sd: {$ref: "#/components/schemas/Real"}
          quantiles: {$ref: "#/components/schemas/Cells"}
          log10_mean: {$ref: "#/components/schemas/Real", description: Conditional on a positive value.}
          log10_sd: {$ref: "#/components/schemas/Real"}
          p_zero: {$ref: "#/components/schemas/Real"}
          p_fill: {$ref: "#/components/schemas/Real", description: "Of fill values such as -99, which the moments exclude."}
          unit: {type: string}
          uncertainty:
            description: The standard deviation of each other figure that the finite training set causes.
            type: object
            additionalProperties: true
          probabilities: {$ref: "#/components/schemas/Masses"}
          point_masses: {$ref: "#/components/schemas/Masses"}
    Axis:
      type: object
      properties:
        column: {$ref: "#/components/schemas/Column"}
        unit: {type: string}
        log: {type: boolean, description: Whether the density is per dex.}
        edges: {$ref: "#/components/schemas/Reals"}

    # ---- Chains ----
    ChainRequest:
      allOf:
        - $ref: "#/components/schemas/JobOptions"
        - $ref: "#/components/schemas/ChainLength"
        - $ref: "#/components/schemas/ChainData"
      required: [name]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        model: {enum: [birth, lognormal], default: birth}
        replicas: {type: integer, minimum: 1, maximum: 64, default: 2}
        keep:
          description: The number of evenly spaced draws per replica whose fields are stored.
          type: integer
          minimum: 0
          maximum: 100000
          default: 10
        sampler: {$ref: "#/components/schemas/Sampler"}
        birth:
          description: For the model `birth`.
          type: object
          additionalProperties: false
          properties:
            structure_formation: {enum: [pm, alpt, 2lpt, zeldovich], default: pm}
            lagrangian_bias: {enum: [power_law, linear], default: power_law}
            velocity_dispersion: {$ref: "#/components/schemas/Estimable", description: "The virial velocity dispersion, in km/s."}
    ChainLength:
      type: object
      properties:
        samples:
          description: Total draws per replica after warm-up; 200 for a new chain.
          type: integer
          minimum: 1
          maximum: 100000
        target_ess:
          description: Continue after `samples` until the chain has converged with this ESS.
          type: number
          minimum: 1
          maximum: 10000000
        max_samples:
          description: The limit on draws per replica when `target_ess` is set.
          type: integer
          minimum: 1
          maximum: 100000
          default: 10000
    ChainData:
      type: object
      required: [tracers]
      properties:
        catalogue: {$ref: "#/components/schemas/Reference"}
        seed: {$ref: "#/components/schemas/Seed"}
        box:
          description: The box is fitted around a survey, unless `observer` is given.
          type: object
          additionalProperties: false
          properties:
            size: {$ref: "#/components/schemas/AxisLengths", description: In Mpc/h; required for a periodic box.}
            mesh: {$ref: "#/components/schemas/AxisLengths", description: "Even numbers of cells, from 8 to 4096."}
            observer: {$ref: "#/components/schemas/Point", description: "+x is ra = dec = 0, and +z the north pole."}
        tracers:
          description: One sample, or for `birth` a list, each of which may name its catalogue.
          oneOf:
            - {$ref: "#/components/schemas/Tracers", unevaluatedProperties: false}
            - type: array
              minItems: 1
              maxItems: 4
              items:
                $ref: "#/components/schemas/Tracers"
                properties: {catalogue: {$ref: "#/components/schemas/Reference"}}
                unevaluatedProperties: false
        cosmology:
          $ref: "#/components/schemas/Cosmology"
          unevaluatedProperties: false
          properties:
            power_spectrum:
              $ref: "#/components/schemas/Reference"
              description: A catalogue of k and the linear P(k); a built-in fit by default.
        likelihood:
          description: For the model `lognormal`.
          type: object
          additionalProperties: false
          properties:
            kind: {enum: [poisson, negative-binomial], default: poisson}
            beta: {type: number, minimum: 0.01, description: The variance is λ + λ²/β.}
            mean_density:
              description: In (h/Mpc)³; the catalogue's by default.
              oneOf: [{type: number, exclusiveMinimum: 0}, const: sample]
    Point: {type: array, minItems: 3, maxItems: 3, items: {type: number}}
    AxisLengths: {oneOf: [type: number, $ref: "#/components/schemas/Point"]}
    Estimable: {oneOf: [type: number, const: estimate]}
    Cosmology:
      type: object
      properties:
        omega_m: {type: number, default: 0.3111}
        omega_b: {type: number, default: 0.049}
        h: {type: number, default: 0.6766}
        n_s: {type: number, default: 0.9665}
        sigma8: {type: number, default: 0.8102}
    Triple: {$ref: "#/components/schemas/Columns", minItems: 3, maxItems: 3}
    Coordinates: {enum: [equatorial, galactic, ecliptic, supergalactic], default: equatorial}
    Frame: {enum: [cmb, heliocentric, local_group], default: cmb, description: A chain requires it for cz.}
    AngleUnit: {enum: [deg, rad, hours], default: deg, description: Of columns that state no unit.}
    RedshiftUnit: {enum: [z, km/s], default: z}
    LineOfSight:
      description: By default `none`, which is real space, for `position`; `radial` for `sky`.
      enum: [x, "y", z, radial, none]
    PositionColumns:
      description: The columns and conventions that give a row's position.
      type: object
      properties:
        position: {$ref: "#/components/schemas/Triple"}
        sky: {$ref: "#/components/schemas/Triple", description: "Longitude, latitude, redshift."}
        coordinates: {$ref: "#/components/schemas/Coordinates"}
        frame: {$ref: "#/components/schemas/Frame"}
        redshift_unit: {$ref: "#/components/schemas/RedshiftUnit"}
        angle_unit: {$ref: "#/components/schemas/AngleUnit"}
        line_of_sight: {$ref: "#/components/schemas/LineOfSight"}
    Tracers:
      description: Without a mask or randoms, positions wrap around the box.
      oneOf: [required: [position], required: [sky]]
      $ref: "#/components/schemas/PositionColumns"
      properties:
        redshift_range: {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 0}}
        redshift:
          description: >-
            The redshift of a box, 0 by default. A survey without it is modelled on the light-cone.
          type: number
          minimum: 0
          maximum: 200
        mask: {$ref: "#/components/schemas/Reference", description: A HEALPix map of completeness.}
        randoms: {$ref: "#/components/schemas/Reference", description: A random catalogue.}
        selection: {$ref: "#/components/schemas/Reference", description: The radial selection; estimated by default.}
        weight: {$ref: "#/components/schemas/Column", description: Completeness weights.}
        mass: {$ref: "#/components/schemas/Column", description: "Mass weights, for `birth`."}
        bias:
          $ref: "#/components/schemas/Estimable"
          description: Large-scale Eulerian, or the exponent for `lognormal`; estimated by default.
        bias_slope: {$ref: "#/components/schemas/Estimable", description: "The slope of the bias with distance, for `birth`."}
    Sampler:
      description: For the model `lognormal`. Omitted settings are chosen or adapted automatically.
      type: object
      additionalProperties: false
      properties:
        integrator: {enum: [leapfrog, three-stage, omelyan, fourth-order, sixth-order]}
        i: {type: integer, minimum: 1, maximum: 16, description: Forward steps on each side.}
        mass: {enum: [prior, fourier, local]}
        split: {type: boolean, description: Integrate the Gaussian part exactly.}
        step: {type: number, exclusiveMinimum: 0, maximum: 10}
        steps: {type: integer, minimum: 1, maximum: 10000}
        randomise: {type: boolean, description: "Draw the step size and the step count at random, up to the given values."}
        target_acceptance: {type: number, minimum: 0.1, maximum: 0.99}
        warmup: {type: integer, minimum: 1, maximum: 100000}
    ResolvedSampler:
      description: A null `step` or `steps` was adapted.
      type: [object, "null"]
      properties:
        integrator: {type: string}
        i: {type: [integer, "null"]}
        mass: {$ref: "#/components/schemas/Text"}
        split: {type: boolean}
        step: {$ref: "#/components/schemas/Real"}
        steps: {type: [integer, "null"]}
        randomise: {type: boolean}
    ChainSummary:
      allOf: [$ref: "#/components/schemas/Resource", $ref: "#/components/schemas/JobDiagnostics"]
      required: [phase, model, iteration, converged, acceptance, gradients, rhat, ess]
      properties:
        phase: {$ref: "#/components/schemas/Phase"}
        model: {enum: [birth, lognormal]}
        catalogue: {$ref: "#/components/schemas/Text"}
        replicas: {$ref: "#/components/schemas/Count"}
        samples: {$ref: "#/components/schemas/Count", description: The target draw count per replica.}
        kept: {$ref: "#/components/schemas/Count", description: The number of stored samples of all replicas.}
        iteration: {$ref: "#/components/schemas/Count", description: Including warm-up.}
        draws: {$ref: "#/components/schemas/Count", description: The minimum over the replicas.}
        checkpoint:
          description: The latest checkpoint, from which results are read.
          type: [object, "null"]
          properties:
            iteration: {$ref: "#/components/schemas/Count"}
            draws: {$ref: "#/components/schemas/Count"}
        converged:
          description: >-
            The chain accepts proposals, the maximum R-hat is below 1.1, and the median is below
            1.02.
          type: boolean
        acceptance: {$ref: "#/components/schemas/Real"}
        gradients: {$ref: "#/components/schemas/Count"}
        rhat: {$ref: "#/components/schemas/Real"}
        ess: {$ref: "#/components/schemas/Real"}
    Chain:
      description: The optional members are present once the chain has started.
      allOf:
        - $ref: "#/components/schemas/ChainSummary"
        - $ref: "#/components/schemas/Convergence"
        - $ref: "#/components/schemas/TransitionStatistics"
      required: [stage, progress, started, finished, executor, request, eta_seconds]
      properties:
        stage: {$ref: "#/components/schemas/Text"}
        progress: {$ref: "#/components/schemas/Fraction"}
        started: {$ref: "#/components/schemas/Date"}
        finished: {$ref: "#/components/schemas/Date"}
        executor: {$ref: "#/components/schemas/Executor"}
        request: {type: object}
        replacement:
          description: The job that is replacing this chain, or that failed to. Only the owner sees it.
          oneOf:
            - type: "null"
            - $ref: "#/components/schemas/JobDiagnostics"
              required: [job, phase]
              properties:
                job: {type: integer}
                phase: {$ref: "#/components/schemas/Phase"}
        seconds: {$ref: "#/components/schemas/Real"}
        eta_seconds: {$ref: "#/components/schemas/Real"}
        seed: {$ref: "#/components/schemas/Seed"}
        by_kind:
          description: For each of log_posterior, power, cell and mode.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Convergence"}
        by_replica:
          type: array
          items:
            $ref: "#/components/schemas/TransitionStatistics"
            properties:
              iteration: {$ref: "#/components/schemas/Count"}
              burn_in: {$ref: "#/components/schemas/Count"}
              warmup: {$ref: "#/components/schemas/Count"}
              draws: {$ref: "#/components/schemas/Count"}
              gradients: {$ref: "#/components/schemas/Count"}
        power:
          description: Bands of `initial`, with k in h/Mpc and power in (Mpc/h)³.
          type: array
          items:
            $ref: "#/components/schemas/MonitoredQuantity"
            properties:
              k: {type: number}
              modes: {$ref: "#/components/schemas/Count"}
              prior: {type: number}
        parameters: {type: object, additionalProperties: {$ref: "#/components/schemas/MonitoredQuantity"}}
        fitted: {type: object, additionalProperties: {$ref: "#/components/schemas/Real"}}
        preparation:
          description: The iteration that prepares the posterior, in a model that has one.
          type: object
          properties:
            converged: {type: boolean}
            iterations:
              type: array
              items:
                type: object
                properties:
                  change: {$ref: "#/components/schemas/Real"}
                  tolerance: {$ref: "#/components/schemas/Real"}
        fit:
          description: The tests of fit, from the first draw on. Their warnings are also the chain's.
          type: object
          properties:
            warnings: {$ref: "#/components/schemas/Warnings"}
            tests:
              type: array
              items:
                type: object
                properties:
                  test: {type: string}
                  value: {$ref: "#/components/schemas/Real"}
                  expected: {$ref: "#/components/schemas/Real"}
                  z: {$ref: "#/components/schemas/Real"}
        sampler: {$ref: "#/components/schemas/ResolvedSampler"}
        outputs:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              unit: {type: string}
              description: {type: string}
              length: {type: integer, description: The length of an output that is not a field on the mesh.}
        cosmology: {$ref: "#/components/schemas/Cosmology"}
        box:
          type: object
          properties:
            size: {$ref: "#/components/schemas/Point"}
            mesh: {$ref: "#/components/schemas/Point"}
            observer: {oneOf: [$ref: "#/components/schemas/Point", type: "null"]}
            periodic: {type: boolean}
            line_of_sight: {$ref: "#/components/schemas/LineOfSight"}
            light_cone: {type: boolean}
        tracers:
          type: array
          items:
            $ref: "#/components/schemas/PositionColumns"
            properties:
              rows: {$ref: "#/components/schemas/Count"}
              used: {$ref: "#/components/schemas/Count"}
              left_out: {type: object, additionalProperties: {type: integer}, description: Excluded rows by cause.}
              redshift: {type: number}
              sky_fraction: {$ref: "#/components/schemas/Real"}
              distance_range: {$ref: "#/components/schemas/Reals"}
              median_distance: {$ref: "#/components/schemas/Real"}
    Convergence:
      description: The worst and the median over the monitored quantities.
      type: object
      properties:
        rhat: {$ref: "#/components/schemas/Real"}
        rhat_median: {$ref: "#/components/schemas/Real"}
        ess: {$ref: "#/components/schemas/Real"}
        ess_median: {$ref: "#/components/schemas/Real"}
        tail_ess: {$ref: "#/components/schemas/Real"}
        correlation_length: {$ref: "#/components/schemas/Real"}
        correlation_length_median: {$ref: "#/components/schemas/Real"}
    TransitionStatistics:
      type: object
      properties:
        acceptance: {$ref: "#/components/schemas/Real"}
        energy_error: {$ref: "#/components/schemas/Real"}
        divergences: {$ref: "#/components/schemas/Count"}
        step: {$ref: "#/components/schemas/Real"}
        steps: {$ref: "#/components/schemas/Real"}
    MonitoredQuantity:
      type: object
      properties:
        latest: {$ref: "#/components/schemas/Real"}
        mean: {$ref: "#/components/schemas/Real"}
        sd: {$ref: "#/components/schemas/Real"}
        rhat: {$ref: "#/components/schemas/Real"}
        ess: {$ref: "#/components/schemas/Real"}
    Slice:
      type: object
      required: [field, stat, unit, axis, index, position, axes, shape, size, range, values]
      properties:
        field: {type: string}
        stat: {type: string}
        unit: {type: string}
        axis: {type: string}
        index: {$ref: "#/components/schemas/Count"}
        thickness: {$ref: "#/components/schemas/Count"}
        position: {type: number, description: "Along the axis, in Mpc/h."}
        axes: {$ref: "#/components/schemas/Texts"}
        shape: {type: array, items: {type: integer}}
        size: {$ref: "#/components/schemas/Reals"}
        range: {$ref: "#/components/schemas/Reals", description: The limits of the colour scale.}
        values: {$ref: "#/components/schemas/Grid"}

    # ---- Jobs ----
    JobKind: {enum: [train, evaluate, mock, simulate, sql, history, import, chain, study, environment, paper, clustering]}
    JobSummary:
      $ref: "#/components/schemas/JobDiagnostics"
      required: [id, kind, phase, progress, stage, created, started, finished, executor, output]
      properties:
        id: {type: integer}
        kind: {$ref: "#/components/schemas/JobKind"}
        phase: {$ref: "#/components/schemas/Phase"}
        progress: {$ref: "#/components/schemas/Fraction"}
        stage: {$ref: "#/components/schemas/Text"}
        created: {$ref: "#/components/schemas/Date"}
        started: {$ref: "#/components/schemas/Date"}
        finished: {$ref: "#/components/schemas/Date"}
        executor: {$ref: "#/components/schemas/Executor"}
        output:
          type: [object, "null"]
          properties: {kind: {enum: [catalogue, model, chain]}, name: {type: string}}
    Job:
      $ref: "#/components/schemas/JobSummary"
      required: [request, status, result]
      properties:
        request: {type: [object, "null"], description: "The submitted request, without credentials."}
        inputs:
          description: The versions that the job reads. Only its owner sees them.
          type: array
          items:
            type: object
            required: [kind, name, version, checksum]
            properties:
              kind: {enum: [catalogue, model, chain]}
              name: {$ref: "#/components/schemas/Reference"}
              version: {type: string}
              checksum: {type: string}
        status: {type: [object, "null"], description: "The current state, for kinds that report one."}
        result: {type: [object, "null"], description: Set in the phase COMPLETED; its schema depends on the kind.}
      allOf:
        - if: {properties: {kind: {const: train}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/TrainResult"}}}
        - if: {properties: {kind: {const: evaluate}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/Evaluation"}}}
        - if: {properties: {kind: {const: mock}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/MockResult"}}}
        - if: {properties: {kind: {const: simulate}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/SimulateResult"}}}
        - if: {properties: {kind: {enum: [sql, history, import]}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/DerivedResult"}}}
        - if: {properties: {kind: {const: study}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/StudyResult"}}}
        - if: {properties: {kind: {enum: [environment, clustering]}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/DerivedResult"}}}
        - if: {properties: {kind: {const: paper}, phase: {const: COMPLETED}}}
          then: {properties: {result: {$ref: "#/components/schemas/PaperResult"}}}
    JobRequest:
      oneOf:
        - $ref: "#/components/schemas/TrainRequest"
        - $ref: "#/components/schemas/EvaluateRequest"
        - $ref: "#/components/schemas/MockRequest"
        - $ref: "#/components/schemas/SimulateRequest"
        - $ref: "#/components/schemas/SqlRequest"
        - $ref: "#/components/schemas/HistoryRequest"
        - $ref: "#/components/schemas/ImportRequest"
        - $ref: "#/components/schemas/StudyRequest"
        - $ref: "#/components/schemas/EnvironmentRequest"
        - $ref: "#/components/schemas/PaperRequest"
        - $ref: "#/components/schemas/ClusteringRequest"
    JobOptions:
      type: object
      properties:
        replace: {$ref: "#/components/schemas/Replace"}
        executor: {$ref: "#/components/schemas/Executor"}
    TrainRequest:
      description: Learns a model of a catalogue.
      $ref: "#/components/schemas/JobOptions"
      unevaluatedProperties: false
      required: [kind, catalogue, model]
      properties:
        kind: {const: train}
        catalogue: {$ref: "#/components/schemas/Reference"}
        model: {$ref: "#/components/schemas/Name"}
        columns: {$ref: "#/components/schemas/Columns", description: "By default, all columns except identifiers."}
        inputs: {$ref: "#/components/schemas/Columns", description: The evidence columns of mock jobs.}
        filter: {$ref: "#/components/schemas/Filter"}
        weights: {$ref: "#/components/schemas/Column"}
        learner: {enum: [mixture, learnspn], default: mixture}
        preset:
          description: "`paper` binarises each column; `portable` can be exported to other tools."
          enum: [default, paper, portable]
        members: {type: integer, minimum: 1, maximum: 64, description: The number of models in the ensemble.}
        max_components: {type: integer, minimum: 1, maximum: 1024}
        column_settings:
          description: By column; overrides the inferred settings.
          type: object
          propertyNames: {$ref: "#/components/schemas/Column"}
          additionalProperties:
            type: object
            additionalProperties: false
            properties:
              kind: {enum: [auto, real, log, count, category]}
              unit: {type: string}
              bounds: {$ref: "#/components/schemas/Interval", description: Hard limits.}
              range: {$ref: "#/components/schemas/Interval", description: The range in which the model is valid.}
              point_masses: {type: array, maxItems: 64, items: {type: number}}
              error: {$ref: "#/components/schemas/Column", description: The column of measurement errors.}
              error_unit: {const: dex, description: By default an error is in the column's own unit.}
              upper_limit: {$ref: "#/components/schemas/Column", description: The column that flags upper limits.}
              lower_limit: {$ref: "#/components/schemas/Column", description: The column that flags lower limits.}
        selection: {$ref: "#/components/schemas/Evidence", description: The ranges that all rows have passed.}
        h: {$ref: "#/components/schemas/ModelHubble"}
        a: {$ref: "#/components/schemas/ModelScaleFactor"}
        seed: {$ref: "#/components/schemas/Seed"}
    Interval: {$ref: "#/components/schemas/Reals", minItems: 2, maxItems: 2}
    TrainResult:
      allOf: [$ref: "#/components/schemas/Provenance", $ref: "#/components/schemas/Circuit"]
      properties:
        model: {$ref: "#/components/schemas/Name"}
        seconds: {$ref: "#/components/schemas/Real"}
    Mapping:
      description: Maps model columns to catalogue columns. Declared units are converted.
      type: object
      propertyNames: {$ref: "#/components/schemas/Column"}
      additionalProperties:
        oneOf:
          - $ref: "#/components/schemas/Column"
          - type: object
            additionalProperties: false
            properties:
              column: {$ref: "#/components/schemas/Column"}
              unit: {type: string}
              scale: {type: number, exclusiveMinimum: 0, description: The factor that converts to the model's unit.}
              log10: {type: boolean, description: The column holds log10 of the value.}
    ModelApplication:
      description: A model, applied to each row of a catalogue.
      $ref: "#/components/schemas/JobOptions"
      required: [kind, model, catalogue]
      properties:
        model: {$ref: "#/components/schemas/Reference"}
        catalogue: {$ref: "#/components/schemas/Reference"}
        filter: {$ref: "#/components/schemas/Filter"}
        inputs:
          description: The evidence; by default the model's inputs, matched by name.
          oneOf: [$ref: "#/components/schemas/Columns", $ref: "#/components/schemas/Mapping"]
        given: {$ref: "#/components/schemas/Evidence", description: Single values for every row.}
        targets: {$ref: "#/components/schemas/Columns", description: By default the other columns.}
        h: {$ref: "#/components/schemas/ModelHubble"}
        a: {$ref: "#/components/schemas/ModelScaleFactor"}
        seed: {$ref: "#/components/schemas/Seed"}
    EvaluateRequest:
      description: Compares predictions and mocks with true values.
      $ref: "#/components/schemas/ModelApplication"
      unevaluatedProperties: false
      properties:
        kind: {const: evaluate}
        truth: {$ref: "#/components/schemas/Mapping"}
        preset: {enum: [default, paper], description: "`paper` binarises at the test set's mean."}
        bins: {type: integer, minimum: 1, maximum: 200, default: 30}
        volume: {type: number, exclusiveMinimum: 0, description: For number densities.}
        reference:
          description: A reference sample that is not paired with the catalogue's rows.
          type: object
          additionalProperties: false
          required: [catalogue]
          properties:
            catalogue: {$ref: "#/components/schemas/Reference"}
            filter: {$ref: "#/components/schemas/Filter"}
            volume: {type: number, exclusiveMinimum: 0}
    Evaluation:
      type: object
      required: [model, catalogue, rows, paired, inputs, targets]
      properties:
        model: {type: string}
        model_id: {type: integer}
        training_filter:
          description: The model's filter, which is applied unless the request has its own.
          type: object
          properties: {filter: {type: [object, array, string]}, applied: {type: boolean}}
        catalogue: {type: string}
        rows: {$ref: "#/components/schemas/Count"}
        paired: {type: boolean, description: "If false, each target has only its `distribution`."}
        inputs: {$ref: "#/components/schemas/Columns"}
        log_likelihood: {$ref: "#/components/schemas/Likelihood"}
        targets:
          type: object
          additionalProperties:
            $ref: "#/components/schemas/RegressionMetrics"
            properties:
              accuracy: {$ref: "#/components/schemas/Real"}
              log10: {$ref: "#/components/schemas/RegressionMetrics"}
              unit: {type: string}
              coverage_68: {$ref: "#/components/schemas/Real"}
              coverage_95: {$ref: "#/components/schemas/Real"}
              log_likelihood: {$ref: "#/components/schemas/Likelihood"}
              distribution:
                $ref: "#/components/schemas/Axis"
                properties:
                  point_masses: {$ref: "#/components/schemas/Cells"}
                  categories: {$ref: "#/components/schemas/Cells"}
                  ks_distance: {$ref: "#/components/schemas/Real"}
                  "true": {$ref: "#/components/schemas/BinCounts"}
                  mock: {$ref: "#/components/schemas/BinCounts"}
    RegressionMetrics:
      type: object
      properties:
        rows: {$ref: "#/components/schemas/Count"}
        mse: {$ref: "#/components/schemas/Real"}
        r2: {$ref: "#/components/schemas/Real"}
        pearson_r: {$ref: "#/components/schemas/Real"}
        bias: {$ref: "#/components/schemas/Real"}
    Likelihood:
      description: The mean conditional log-likelihood of the rows with nonzero probability.
      type: object
      properties:
        mean: {$ref: "#/components/schemas/Real"}
        impossible: {$ref: "#/components/schemas/Count"}
    BinCounts:
      type: object
      properties:
        rows: {$ref: "#/components/schemas/Count"}
        zero_fraction: {$ref: "#/components/schemas/Real"}
        counts: {$ref: "#/components/schemas/Reals"}
        number_density: {$ref: "#/components/schemas/Reals"}
    MockRequest:
      description: Stores a catalogue with sampled targets, imputed missing values, or outlier scores.
      $ref: "#/components/schemas/ModelApplication"
      unevaluatedProperties: false
      required: [output]
      properties:
        kind: {const: mock}
        output: {$ref: "#/components/schemas/Name"}
        mode: {enum: [paint, impute, outliers], default: paint}
        prefix: {type: string, description: The prefix of the new column names.}
        keep: {$ref: "#/components/schemas/Columns", description: All columns by default.}
    MockResult:
      type: object
      required: [catalogue, rows, outside, evidence]
      properties:
        catalogue: {$ref: "#/components/schemas/Name"}
        model: {type: string}
        rows: {$ref: "#/components/schemas/Count"}
        outside: {$ref: "#/components/schemas/Count"}
        impossible: {$ref: "#/components/schemas/Count"}
        flag: {$ref: "#/components/schemas/Column", description: The column that marks those rows.}
        targets: {$ref: "#/components/schemas/Columns"}
        unused_inputs: {$ref: "#/components/schemas/Columns"}
        evidence:
          description: The source of each input, and its difference from the training data.
          type: object
          additionalProperties:
            type: object
            properties:
              column: {$ref: "#/components/schemas/Column"}
              value: {$ref: "#/components/schemas/Cell"}
              scale: {type: number}
              rows: {$ref: "#/components/schemas/Count"}
              outside: {$ref: "#/components/schemas/Count"}
              min: {$ref: "#/components/schemas/Real"}
              max: {$ref: "#/components/schemas/Real"}
              model_min: {$ref: "#/components/schemas/Real"}
              model_max: {$ref: "#/components/schemas/Real"}
              ks_distance: {$ref: "#/components/schemas/Real"}
              median_percentile: {$ref: "#/components/schemas/Real"}
    SimulateRequest:
      description: A seeded synthetic universe.
      $ref: "#/components/schemas/JobOptions"
      unevaluatedProperties: false
      required: [kind, catalogue]
      properties:
        kind: {const: simulate}
        catalogue: {$ref: "#/components/schemas/Name"}
        haloes: {type: integer, minimum: 1, maximum: 1000000000, default: 20000}
        box:
          type: object
          additionalProperties: false
          properties:
            size: {type: number, minimum: 50, maximum: 10000, default: 400}
            mesh: {type: integer, minimum: 8, maximum: 4096, default: 64}
        bias: {type: number, minimum: 0.5, maximum: 3, default: 1.5}
        redshift: {type: number, minimum: 0, maximum: 10, default: 0}
        min_mass: {type: number, minimum: 1.0e+10, maximum: 1.0e+15, default: 1.0e+10}
        snapshots: {type: array, items: {type: integer, minimum: 0, maximum: 28}}
        trees: {type: boolean, default: true, description: Store merger trees as NAME_trees.}
        field: {type: boolean, default: true, description: Store the true field as NAME_field.}
        seed: {$ref: "#/components/schemas/Seed"}
    SimulateResult:
      description: "`box` and `tracers` can be pasted into a chain's request."
      type: object
      properties:
        synthetic: {const: true}
        rows: {$ref: "#/components/schemas/Count"}
        box: {type: object}
        tracers: {type: object}
        catalogue: {$ref: "#/components/schemas/Name"}
        trees: {$ref: "#/components/schemas/Name"}
        field: {$ref: "#/components/schemas/Name"}
    SqlRequest:
      description: One SELECT, in SQLite's dialect, over the catalogues that the caller may read.
      $ref: "#/components/schemas/JobOptions"
      unevaluatedProperties: false
      required: [kind, catalogue, query]
      properties:
        kind: {const: sql}
        catalogue: {$ref: "#/components/schemas/Name"}
        query: {type: string, examples: [SELECT 1 AS one]}
        seed: {$ref: "#/components/schemas/Seed"}
    HistoryRequest:
      description: Galaxies with their main progenitors' columns, at `snapshots` or `redshifts`.
      $ref: "#/components/schemas/JobOptions"
      unevaluatedProperties: false
      required: [kind, catalogue, trees, columns]
      properties:
        kind: {const: history}
        catalogue: {$ref: "#/components/schemas/Name"}
        trees: {$ref: "#/components/schemas/Reference"}
        columns: {$ref: "#/components/schemas/Columns", minItems: 1}
        snapshots: {type: array, items: {type: number}}
        redshifts: {type: array, items: {type: number}}
        galaxies: {$ref: "#/components/schemas/Reference", description: "By default, the rows of the trees' last snapshot."}
        at: {type: number, description: "Without `galaxies`, the time to start from."}
        where: {$ref: "#/components/schemas/Filter"}
        links: {$ref: "#/components/schemas/TreeLinks"}
    TreeLinks:
      description: Link columns that do not have their conventional names.
      type: object
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Column"}
        top_leaf: {$ref: "#/components/schemas/Column"}
        progenitor: {$ref: "#/components/schemas/Column"}
        descendant: {$ref: "#/components/schemas/Column"}
        mass: {$ref: "#/components/schemas/Column"}
        snapshot: {$ref: "#/components/schemas/Column"}
        redshift: {$ref: "#/components/schemas/Column"}
    ImportRequest:
      description: >-
        Imports a table from an allowed host. `url` uses `read`; `tng` uses `simulation`,
        `snapshot`, `table` and `fields`; the other archives use `query`. Credentials are never
        stored, logged or returned.
      $ref: "#/components/schemas/JobOptions"
      unevaluatedProperties: false
      required: [kind, catalogue]
      properties:
        kind: {const: import}
        catalogue: {$ref: "#/components/schemas/Name"}
        archive: {enum: [url, eagle, millennium, virgo, tng, tap, cosmosim], default: url}
        url: {type: string, description: "Required for `url`, `virgo` and `tap`."}
        query: {type: string}
        simulation: {type: string, examples: [TNG100-1]}
        snapshot: {$ref: "#/components/schemas/Count"}
        table: {enum: [Subhalo, Group], default: Subhalo}
        fields: {$ref: "#/components/schemas/Texts", minItems: 1, maxItems: 64}
        read: {type: object, description: "The parameters of an upload, such as `group`."}
        accept_unframed:
          description: Accept a text response that is delimited only by the closing of the connection.
          type: boolean
          default: false
        user: {type: string, writeOnly: true}
        password: {type: string, writeOnly: true}
        token: {type: string, writeOnly: true}
        token_scheme:
          description: The scheme of the Authorization header that carries `token`. The default is `Token` for CosmoSim, and otherwise `Bearer`.
          enum: [Bearer, Token]
        api_key: {type: string, writeOnly: true}
    DerivedResult:
      type: object
      required: [catalogue, rows]
      properties:
        catalogue: {$ref: "#/components/schemas/Name"}
        rows: {$ref: "#/components/schemas/Count"}
        column_count: {$ref: "#/components/schemas/Count"}
        warnings: {$ref: "#/components/schemas/Warnings"}
    StudyRequest:
      description: Compares samplers on one lognormal posterior. Each `i` is tried with each `step`.
      allOf:
        - $ref: "#/components/schemas/JobOptions"
        - $ref: "#/components/schemas/ChainData"
      unevaluatedProperties: false
      required: [kind]
      properties:
        kind: {const: study}
        model: {const: lognormal}
        i:
          description: Values of `i` for the fourth-order integrator; 0 is the leapfrog.
          type: array
          items: {type: integer, minimum: 0, maximum: 16}
          default: [0, 1, 2, 3]
        step: {type: array, items: {type: number, exclusiveMinimum: 0}, default: [0.06, 0.12, 0.24]}
        steps: {type: integer, minimum: 1, maximum: 1000, default: 10}
        samplers:
          description: Additional samplers; by default an adapted leapfrog and the default sampler.
          type: array
          items: {$ref: "#/components/schemas/Sampler"}
        samples: {type: integer, minimum: 1, maximum: 100000, default: 100}
        max_gradients: {type: integer, minimum: 1, maximum: 100000, default: 10000}
    StudyResult:
      description: The job's `status` has the rows completed so far.
      type: object
      required: [rows]
      properties:
        gradients: {$ref: "#/components/schemas/Count", description: The total gradient evaluations of the study.}
        rows:
          type: array
          items:
            $ref: "#/components/schemas/ResolvedSampler"
            properties:
              converged: {type: boolean}
              iterations: {$ref: "#/components/schemas/Count", description: "Until equilibrium, as are `gradients` and `seconds`."}
              gradients: {$ref: "#/components/schemas/Count"}
              seconds: {$ref: "#/components/schemas/Real"}
              mean_step: {$ref: "#/components/schemas/Real"}
              acceptance: {$ref: "#/components/schemas/Real"}
              gradients_per_iteration: {$ref: "#/components/schemas/Real"}
              correlation_length: {$ref: "#/components/schemas/Real"}
              gradients_per_sample: {$ref: "#/components/schemas/Real"}
              power_correlation_length: {$ref: "#/components/schemas/Real"}
              power_gradients_per_sample: {$ref: "#/components/schemas/Real"}
    EnvironmentRequest:
      description: >-
        Stores a copy of a catalogue with a chain's density_mean, density_sd, web_class and
        web_probability at each row. By default, positions are read as for the chain's tracers.
      allOf:
        - $ref: "#/components/schemas/JobOptions"
        - $ref: "#/components/schemas/PositionColumns"
      unevaluatedProperties: false
      required: [kind, chain, catalogue, output]
      properties:
        kind: {const: environment}
        chain: {$ref: "#/components/schemas/Reference"}
        catalogue: {$ref: "#/components/schemas/Reference"}
        output: {$ref: "#/components/schemas/Name"}
        smoothing: {type: number, minimum: 0, maximum: 1000, default: 0, description: In Mpc/h.}
        threshold:
          description: The threshold on the eigenvalues of the tidal tensor.
          type: number
          minimum: -10
          maximum: 10
          default: 0.2
    ClusteringRequest:
      description: >-
        Stores a correlation function or power spectrum, with a row for each bin: `low`, `high`,
        `value` and `error`. Give `size` for a periodic box, and otherwise `randoms`.
      allOf:
        - $ref: "#/components/schemas/JobOptions"
        - $ref: "#/components/schemas/PositionColumns"
      unevaluatedProperties: false
      required: [kind, catalogue, output, edges]
      properties:
        kind: {const: clustering}
        catalogue: {$ref: "#/components/schemas/Reference"}
        output: {$ref: "#/components/schemas/Name"}
        statistic: {enum: [xi, xi_s_mu, xi_multipoles, wp, power], default: xi}
        edges:
          description: Increasing, in Mpc/h, or in h/Mpc for `power`.
          type: array
          minItems: 2
          maxItems: 1001
          items: {type: number, minimum: 0, maximum: 100000}
        size: {type: number, minimum: 0.001, maximum: 100000, description: In Mpc/h.}
        randoms: {$ref: "#/components/schemas/Reference"}
        filter: {$ref: "#/components/schemas/Filter"}
        weight: {$ref: "#/components/schemas/Column"}
        mu_bins: {type: integer, minimum: 1, maximum: 200}
        pi_max: {type: number, minimum: 0.000001, maximum: 100000, description: "For `wp`, in Mpc/h."}
        jackknife: {enum: [1, 8, 27, 64, 125, 216, 343, 512], default: 64, description: The number of regions.}
        mesh: {type: integer, minimum: 8, maximum: 2048, multipleOf: 2, description: For `power`.}
        cosmology:
          type: object
          additionalProperties: false
          properties: {omega_m: {type: number}, h: {type: number}}
        cross:
          description: >-
            The second sample of a cross-correlation. By default it has the catalogue and the position
            columns of the first. With `position` or `sky`, it takes their other conventions too.
          type: object
          additionalProperties: true
          properties:
            catalogue: {$ref: "#/components/schemas/Reference"}
            randoms: {$ref: "#/components/schemas/Reference"}
            filter: {$ref: "#/components/schemas/Filter"}
            weight: {$ref: "#/components/schemas/Column"}
    PaperRequest:
      description: >-
        Repeats the study of Parag and Belle (2022). The trees come from `trees` and `dark_trees`,
        from the EAGLE database (`user`, `password`), or else from a synthetic universe.
      $ref: "#/components/schemas/JobOptions"
      unevaluatedProperties: false
      required: [kind, name]
      properties:
        kind: {const: paper}
        name: {$ref: "#/components/schemas/Name", description: The prefix of every stored catalogue and model.}
        haloes: {type: integer, minimum: 1, default: 20000, description: The size of the synthetic universe.}
        user: {type: [string, "null"], writeOnly: true, description: The EAGLE account. Never stored.}
        password: {type: [string, "null"], writeOnly: true, description: Never stored.}
        url: {type: string, description: The address of the EAGLE database.}
        box: {type: string, default: L0100N1504}
        trees: {$ref: "#/components/schemas/Reference", description: "Hydrodynamic merger trees, for Tables 2 and 3."}
        dark_trees: {$ref: "#/components/schemas/Reference", description: "Dark-matter-only merger trees, for Tables 4 and 5."}
        select: {type: string, description: An SQL condition on the trees that selects the galaxies.}
        halo_columns: {$ref: "#/components/schemas/Columns", default: [GroupMass, M200, R200, NumOfSubhalos]}
        galaxy_columns: {$ref: "#/components/schemas/Columns", default: [BlackHoleMass, StellarMass, VelDisp, Vmax]}
        last: {type: number, default: 28, description: The snapshot to predict.}
        history: {type: array, items: {type: number}, default: [27, 26, 25, 24, 23]}
        early: {type: array, items: {type: number}, default: [12, 13, 14, 15, 16]}
        splits: {type: integer, minimum: 2, maximum: 100, default: 10, description: The folds that measure the gain from history.}
        links: {$ref: "#/components/schemas/TreeLinks", description: "`id` defaults to GalaxyID and `snapshot` to SnapNum."}
        seed: {$ref: "#/components/schemas/Seed", default: 1}
    PaperResult:
      type: object
      required: [name, synthetic, tables, history]
      properties:
        name: {type: string}
        synthetic: {type: boolean}
        tables:
          type: array
          items:
            type: object
            properties:
              table: {type: [integer, "null"], description: The paper's table number; null for a control.}
              data_set: {type: integer}
              simulation: {enum: [hydrodynamic, dark matter only]}
              training: {enum: [with history, early snapshots, without history]}
              one_bit: {$ref: "#/components/schemas/PaperTrial"}
              continuous: {$ref: "#/components/schemas/PaperTrial"}
        history:
          description: R2 with and without history, cross-validated on the same folds.
          type: array
          items:
            type: object
            properties:
              simulation: {type: string}
              features:
                type: array
                items:
                  type: object
                  properties:
                    feature: {type: string}
                    r2_without: {$ref: "#/components/schemas/Real"}
                    r2_with: {$ref: "#/components/schemas/Real"}
                    gain: {$ref: "#/components/schemas/Real"}
                    one_bit_gain: {$ref: "#/components/schemas/Real"}
                    gain_interval: {$ref: "#/components/schemas/Interval", description: The 95% confidence interval.}
                    one_bit_gain_interval: {$ref: "#/components/schemas/Interval"}
    PaperTrial:
      type: object
      properties:
        model: {type: string}
        training_rows: {type: integer}
        seconds: {type: number}
        features:
          type: array
          items:
            type: object
            properties:
              feature: {type: string}
              scale: {enum: [bit, log10, linear]}
              rows: {type: integer}
              mse: {$ref: "#/components/schemas/Real"}
              r2: {$ref: "#/components/schemas/Real"}
              accuracy: {$ref: "#/components/schemas/Real"}
              pearson_r: {$ref: "#/components/schemas/Real"}

    # ---- Accounts ----
    UserSettings:
      description: An absent field is unchanged. Null removes the uid, or resets a quota to the default.
      type: object
      properties:
        admin: {type: boolean}
        disabled: {type: boolean}
        uid: {type: [integer, "null"], minimum: 0, maximum: 4294967294}
        storage_quota: {type: [integer, "null"], minimum: 0, description: In bytes; 0 is unlimited.}
        job_quota: {type: [integer, "null"], minimum: 0, maximum: 10000}
    User:
      type: object
      required: [name]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        admin: {type: boolean}
        disabled: {type: boolean}
        uid: {type: [integer, "null"]}
        storage_used: {$ref: "#/components/schemas/Count"}
        storage_quota: {type: [integer, "null"], description: In bytes; null is unlimited.}
        job_quota: {$ref: "#/components/schemas/Count"}
        created: {$ref: "#/components/schemas/Date"}
    StagedUpload:
      type: object
      required: [name, size, received, complete]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        size: {$ref: "#/components/schemas/Count"}
        received: {$ref: "#/components/schemas/Count"}
        complete: {type: boolean}
    Token:
      type: object
      required: [id, label, read_only, created]
      properties:
        id: {type: integer}
        label: {type: string}
        read_only: {type: boolean}
        created: {$ref: "#/components/schemas/Date"}
