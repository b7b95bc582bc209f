apiVersion: leather/v1
kind: Agent
metadata: {name: labeller}
spec:
  temperature: 0
  outputSchema:
    type: object
    properties:
      label: {enum: [praise, complaint, question]}
    required: [label]
    additionalProperties: false
  systemPrompt: Label the message of a customer as praise, complaint or question.
