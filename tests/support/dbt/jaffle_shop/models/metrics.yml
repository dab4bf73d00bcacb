# Metrics over the shared project, which has none.
models:
  - name: time_spine
    time_spine: {standard_granularity_column: date_day}
    columns:
      - {name: date_day, granularity: day}

semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: order_date}
    entities:
      - {name: order, type: primary, expr: order_id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: order_date, type: time, type_params: {time_granularity: day}}
      - {name: status, type: categorical}
    measures:
      - {name: order_total, agg: sum, expr: amount}
      - {name: coupon_total, agg: sum, expr: coupon_amount}
      - {name: order_count, agg: sum, expr: "1"}
      - {name: buyers, agg: count_distinct, expr: customer_id}
      - {name: median_order, agg: median, expr: amount}
  - name: customers
    model: ref('customers')
    entities:
      - {name: customer, type: primary, expr: customer_id}
    dimensions:
      - {name: first_name, type: categorical}

metrics:
  - name: revenue
    label: Revenue
    description: The value of orders that were not returned.
    type: simple
    type_params: {measure: order_total}
    filter: "{{ Dimension('order__status') }} <> 'returned'"
  - {name: coupons, label: Coupons, type: simple, type_params: {measure: coupon_total}}
  - {name: orders, label: Orders, type: simple, type_params: {measure: order_count}}
  - {name: buyers, label: Buyers, type: simple, type_params: {measure: buyers}}
  - {name: median_order, label: Median order, type: simple, type_params: {measure: median_order}}
  - name: revenue_per_order
    label: Revenue per order
    type: ratio
    type_params: {numerator: revenue, denominator: orders}
  - name: net_revenue
    label: Net revenue
    type: derived
    type_params:
      expr: revenue - coupons
      metrics: [{name: revenue}, {name: coupons}]
  - name: orders_per_buyer
    label: Orders per buyer
    type: derived
    type_params:
      expr: orders / buyers
      metrics: [{name: orders}, {name: buyers}]
  - name: revenue_change
    label: Revenue change
    type: derived
    type_params:
      expr: revenue - earlier
      metrics: [{name: revenue}, {name: revenue, alias: earlier, offset_window: 1 month}]
  - name: orders_to_date
    label: Orders to date
    type: cumulative
    type_params: {measure: order_count}
  - name: orders_7_days
    label: Orders in 7 days
    type: cumulative
    type_params:
      measure: order_count
      cumulative_type_params: {window: 7 days}
